-- Each of wrk's connections is a user who thinks, then asks for a page from the current mix.
-- wrk ... -- MIX_FILE THINK_MS SEED LATENCY_FILE; the mix has lines of "page share", and the rest
-- browse. Each thread must have one connection. It adds "start end" to the latencies for each request.
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long time[2]);")
local time = ffi.new("long[2]")
local mix_file, think, latencies, started
local threads = 0

local function now()
  ffi.C.clock_gettime(0, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

function setup(thread)
  threads = threads + 1
  thread:set("number", threads)
end

function init(args)
  mix_file, think = args[1], tonumber(args[2])
  math.randomseed(tonumber(args[3]) + 1000 * number)
  latencies = io.open(args[4], "a")
  latencies:setvbuf("line")
end

function response()
  latencies:write(string.format("%.6f %.6f\n", started, now()))
end

function delay()
  return math.floor(think * (0.5 + math.random()))
end

function request()
  local draw, chosen = math.random(), "browse"
  for line in io.lines(mix_file) do
    local page, share = line:match("(%S+) (%S+)")
    if draw >= 0 and draw < tonumber(share) then
      chosen = page
    end
    draw = draw - tonumber(share)
  end
  started = now()
  return wrk.format("GET", "/" .. chosen)
end
