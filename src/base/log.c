#include "bergd/base/log.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "bergd/base/clock.h"
#include "bergd/base/text.h"

const char *const log_level_names[] = { "error", "warning", "info", "debug", NULL };

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;

void log_set_level(enum log_level level)
{
    threshold = level;
}

/* The variable is inherited, so it counts only if it describes our own standard error. */
static bool writing_to_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];

    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return text_equal(stream, ours);
}

void log_at(enum log_level level, const char *format, ...)
{
    static const int priorities[] = { LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG };
    char message[2048];
    va_list args;

    if (level > threshold)
        return;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    utf8_repair(message);

    SCOPED_BUF(line);
    if (writing_to_journal())
        buf_printf(&line, "<%d>", priorities[level]);
    else
        buf_printf(&line, "%s %s: ", clock_format(clock_now_ms()).text, log_level_names[level]);
    text_write_escaped(&line, message);
    buf_putc(&line, '\n');
    fwrite(line.data, 1, line.len, stderr);
}
