#include "literal.h"

#include <time.h>

#include "bergd/base/crypto.h"
#include "bergd/base/text.h"

#define DIGITS "0123456789"
#define MAX_NANOSECOND_SECONDS (INT64_MAX / 1000000000 - 1)

/* Consumes `separator`, unless it is NUL, and then exactly `digits` digits up to `max`. */
static bool eat_number(const char **text, char separator, int digits, int max, int *ret)
{
    const char *p = *text;
    int value = 0;

    if ((separator && *p++ != separator) || strspn(p, DIGITS) != (size_t)digits)
        return false;
    while (digits-- > 0)
        value = value * 10 + (*p++ - '0');
    *text = p;
    *ret = value;
    return value <= max;
}

static bool eat_date(const char **text, time_t *ret_seconds)
{
    int year = 0;
    int month = 0;
    int day = 0;

    if (!eat_number(text, 0, 4, 9999, &year) || !eat_number(text, '-', 2, 12, &month) ||
        !eat_number(text, '-', 2, 31, &day))
        return false;
    struct tm date = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };

    *ret_seconds = timegm(&date); /* which moves a day that does not exist into another month */
    return date.tm_mon == month - 1;
}

static bool eat_time(const char **text, char separator)
{
    int part;

    if (!eat_number(text, separator, 2, 23, &part) || !eat_number(text, ':', 2, 59, &part))
        return false;
    if (**text != ':')
        return true;
    if (!eat_number(text, ':', 2, 59, &part))
        return false;
    if (**text != '.')
        return true;
    size_t digits = strspn(*text + 1, DIGITS);

    *text += 1 + digits;
    return digits >= 1 && digits <= 9;
}

static bool is_timestamp(const char *text, enum type_kind kind)
{
    time_t seconds;

    if (!eat_date(&text, &seconds) || !eat_time(&text, 'T'))
        return false;
    if (type_needs_v3(kind) && llabs(seconds) > MAX_NANOSECOND_SECONDS - 86400)
        return false;
    if (kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_NS)
        return *text == '\0';
    return text_equal(text, "+00:00") || text_equal(text, "-00:00") || text_equal(text, "Z");
}

static bool is_decimal(const char *text, int64_t scale)
{
    int64_t exponent = 0;

    text += *text == '-' || *text == '+';
    size_t whole = strspn(text, DIGITS);

    text += whole + (text[whole] == '.');
    size_t fraction = strspn(text, DIGITS);

    text += fraction;
    if (*text && ((*text != 'E' && *text != 'e') || !text_to_int64(text + 1, &exponent)))
        return false;
    return whole + fraction > 0 && exponent == (int64_t)fraction - scale;
}

static bool is_text_of(const struct primitive *type, const char *text)
{
    size_t hex_digits = strspn(text, DIGITS "abcdefABCDEF");
    time_t seconds;

    switch (type->kind) {
    case TYPE_STRING:
        return true;
    case TYPE_DECIMAL:
        return is_decimal(text, type->size);
    case TYPE_DATE:
        return eat_date(&text, &seconds) && *text == '\0';
    case TYPE_TIME:
        return eat_time(&text, 0) && *text == '\0';
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        return is_timestamp(text, type->kind);
    case TYPE_UUID:
        return text_fits(text, UUID_PATTERN);
    case TYPE_FIXED:
        return text[hex_digits] == '\0' && hex_digits == 2 * (size_t)type->size;
    case TYPE_BINARY:
        return text[hex_digits] == '\0' && hex_digits % 2 == 0;
    default:
        return false;
    }
}

static bool is_value_of(const struct primitive *type, const json_t *value)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return json_is_boolean(value);
    case TYPE_INT:
        return json_is_integer(value) && json_integer_value(value) >= INT32_MIN &&
               json_integer_value(value) <= INT32_MAX;
    case TYPE_LONG:
        return json_is_integer(value);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return json_is_real(value);
    default:
        return json_is_string(value) && is_text_of(type, json_string_value(value));
    }
}

bool literal_check(const struct primitive *type, const json_t *value, struct error *err)
{
    if (type->kind == TYPE_NESTED || type->kind >= TYPE_UNKNOWN)
        return error_set(err, ERR_INVALID, "a field of this type can have no default");
    return is_value_of(type, value) ||
           error_set(err, ERR_INVALID, "it is not written as a value of type %s", type->spelling);
}
