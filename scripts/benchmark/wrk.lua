-- Headers come by the environment, which keeps a token out of the process list.
for name, value in os.getenv("LOAD_HEADERS"):gmatch("([^:\n]+): ([^\n]*)") do
    wrk.headers[name] = value
end

-- wrk slows down for a function that is merely defined. That is also why there is no response().
local pause_ms = tonumber(os.getenv("LOAD_PAUSE_MS"))
if pause_ms > 0 then
    function delay()
        return math.random(0, 2 * pause_ms)
    end
end

function done(summary, latency)
    local errors = summary.errors
    print(string.format(
        '{"replies": %d, "bytes": %d, "microseconds": %d, "p99_microseconds": %d, ' ..
        '"refusals": %d, "socket_errors": %d}',
        summary.requests, summary.bytes, summary.duration, latency:percentile(99),
        errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
