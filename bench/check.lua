-- wrk script. Arguments: a file with the request's body, and one with the only right reply.
-- It ends with one line of JSON.

local function read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method = "POST"
  wrk.body = read(args[1])
  expected = read(args[2])
  wrong = 0
end

function response(status, _, body)
  if status ~= 200 or body ~= expected then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("wrong")
  end
  print(string.format(
    '{"calls": %d, "failed": %d, "microseconds": %d, "p50": %d, "p99": %d}',
    summary.requests, failed, summary.duration, latency:percentile(50), latency:percentile(99)
  ))
end
