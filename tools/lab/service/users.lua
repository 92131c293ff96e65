-- Each of wrk's connections is a user who thinks, then asks for a page from the current mix.
-- wrk ... -- MIX_FILE THINK_MS SEED; the file has lines of "page share", and the rest browse.
local mix_file, think

function init(args)
  mix_file, think = args[1], tonumber(args[2])
  math.randomseed(tonumber(args[3]))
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
  return wrk.format("GET", "/" .. chosen)
end
