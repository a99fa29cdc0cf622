/* What the reader and the writer share of the container format. */
#pragma once

#define MAGIC "Obj\x01"
#define SYNC_BYTES 16
#define SCHEMA_KEY "avro.schema"
#define CODEC_KEY "avro.codec"
