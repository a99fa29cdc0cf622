package differential;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;
import org.apache.iceberg.inmemory.InMemoryInputFile;

/** A file that bergd wrote, as plain JSON and as the Java library has read it. */
record MetadataFile(String location, ObjectNode json, Object parsed) {
    static MetadataFile read(Kind kind, String location) throws IOException {
        byte[] bytes = Files.readAllBytes(Path.of(URI.create(location)));
        InputStream raw = new ByteArrayInputStream(bytes);
        Object parsed;

        try {
            parsed = kind.parser.apply(new InMemoryInputFile(location, bytes));
        } catch (RuntimeException e) {
            throw new AssertionError("Java cannot read bergd's file: " + e + " in " + location, e);
        }
        try (InputStream text = location.contains(".gz.") ? new GZIPInputStream(raw) : raw) {
            return new MetadataFile(
                    location, Json.parse(new String(text.readAllBytes(), StandardCharsets.UTF_8)),
                    parsed);
        }
    }
}
