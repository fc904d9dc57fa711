-- Each section is one script, made of its flags, this prelude and its own lines.
-- Scripts do not roll back, so each checks everything before its first write.
-- Only new data is refused when memory is full: what frees or replaces it has allow-oom.
local meta, log, chunks, positions, receipts, letters, published = unpack(KEYS, 1, 7)
local call, taken = redis.call, 0

local function arg()
  taken = taken + 1
  return ARGV[taken]
end

local function get(...)
  return unpack(call('HMGET', meta, ...))
end

local function refuse(reason)
  return redis.error_reply('REFUSED ' .. reason)
end

local function digits(number) -- tostring rounds long numbers.
  return string.format('%.0f', number)
end

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function changed()
  redis.pcall('PUBLISH', 'duelrank:{_}:changes', string.match(meta, '{(.*)}'))
end

local function status()
  return call('HMGET', meta, 'revision', 'token', 'publishes', 'number', 'last', 'offset',
    'base_number', 'base_id', 'base_offset', 'generation', 'chunks', 'size')
end

local function begin(id, config, revision)
  call('HSET', meta, 'id', id, 'config', config, 'revision', revision, 'holder', '', 'token', '',
    'publishes', 0, 'shown', 0, 'letters', 0, 'number', 0, 'last', id, 'offset', 0,
    'base_number', 0, 'base_id', id, 'base_offset', 0, 'generation', '', 'chunks', 0, 'size', 0)
  changed()
end

-- Takes a total, a limit and then the remaining arguments as dead letters.
local function add_letters()
  local total, limit = arg(), arg()
  if total == '0' then return end
  for k = taken + 1, #ARGV do call('RPUSH', letters, ARGV[k]) end
  call('LTRIM', letters, '-' .. limit, -1)
  call('HINCRBY', meta, 'letters', total)
end

-- Takes a count of views and their names, whose keys must be all that are published.
local function declared()
  local count = tonumber(arg())
  local complete = count == call('SCARD', published)
  for _ = 1, count do
    if call('SISMEMBER', published, arg()) == 0 then complete = false end
  end
  return complete
end

--- register
-- Here KEYS are the set of boards and the store's format.
local board, limit, format = arg(), tonumber(arg()), arg()
if call('SISMEMBER', KEYS[1], board) == 1 then return end
if call('SCARD', KEYS[1]) >= limit then return refuse('crowded') end
call('SADD', KEYS[1], board)
call('SET', KEYS[2], format, 'NX')

--- heartbeat allow-oom
-- Here KEYS are the schedulers, scored by the end of their life.
local scheduler, life = arg(), arg()
call('ZADD', KEYS[1], digits(now() + life), scheduler)
call('ZREMRANGEBYSCORE', KEYS[1], '-inf', digits(now()))
return call('ZRANGE', KEYS[1], 0, -1)

--- alive no-writes
return tonumber(call('ZSCORE', KEYS[1], arg()) or 0) > now()

--- room
return 1

--- create
if not get('id') then begin(arg(), arg(), arg()) end

--- swap_config allow-oom
if get('config') ~= arg() then return 0 end
call('HSET', meta, 'config', arg(), 'revision', arg())
changed()
return 1

--- delete allow-oom
if get('id') ~= arg() then return 1 end
if not declared() then return 0 end
for _, key in ipairs(KEYS) do call('UNLINK', key) end
changed()
return 1

--- install allow-oom
-- The last key holds the snapshot's chunks.
local incoming, overwrite, id, config, revision = KEYS[#KEYS], arg(), arg(), arg(), arg()
local generation, count, size = arg(), arg(), arg()
if get('id') == id then return 1 end
if get('id') and overwrite == '0' then return refuse('exists') end
if call('HLEN', incoming) ~= tonumber(count) then return refuse('stale') end
if not declared() then return 0 end
for k = 1, #KEYS - 1 do call('UNLINK', KEYS[k]) end
call('PERSIST', incoming)
call('RENAME', incoming, chunks)
begin(id, config, revision)
call('HSET', meta, 'generation', generation, 'chunks', count, 'size', size)
for _ = 1, tonumber(arg()) do call('HSET', positions, arg(), arg()) end
add_letters()
return 1

--- stage
-- Here KEYS are the chunks of a board that is being restored. They expire if that is given up.
call('HSET', KEYS[1], arg(), arg())
call('EXPIRE', KEYS[1], 3600)

--- positions no-writes
if not get('id') then return refuse('absent') end
return call('HGETALL', positions)

--- commit
local board, commit, remember, limit, time = arg(), arg(), arg(), arg(), arg()
local has_delta, delta = arg() == '1', arg()
local id, number, last, offset, base, size =
  get('id', 'number', 'last', 'offset', 'base_offset', 'size')
if not id then return refuse('absent') end
if board ~= '' and board ~= id then return refuse('reborn') end
if call('ZSCORE', receipts, commit) then return end
local moves = {}
for _ = 1, tonumber(arg()) do
  local source, has_position, expected = arg(), arg() == '1', arg()
  if call('HGET', positions, source) ~= (has_position and expected) then return refuse('moved') end
  moves[source] = arg()
end
if has_delta then
  if offset - base > limit + 2 * size then return refuse('backlog') end
  local chained = string.sub(redis.sha1hex(last .. commit), 1, #last)
  number, offset = digits(number + 1), digits(offset + #delta)
  call('XADD', log, number .. '-0',
    'id', chained, 'offset', offset, 'previous', last, 'time', time, 'data', delta)
  call('HSET', meta, 'number', number, 'last', chained, 'offset', offset)
  changed()
end
for source, position in pairs(moves) do call('HSET', positions, source, position) end
add_letters()
call('ZREMRANGEBYSCORE', receipts, '-inf', digits(now()))
call('ZADD', receipts, digits(now() + 1000 * remember), commit)

--- status no-writes
if not get('id') then return refuse('absent') end
return status()

--- checkpoint no-writes
local config, total = get('config', 'letters')
if not config then return refuse('absent') end
return {status(), config, call('HGETALL', positions), call('LRANGE', letters, 0, -1), total}

--- acquire allow-oom
local scheduler, token, holder = arg(), arg(), get('holder')
if not holder then return 0 end
for k = taken + 1, #ARGV do
  if holder == ARGV[k] and holder ~= scheduler then return 0 end
end
call('HSET', meta, 'holder', scheduler, 'token', token)
changed()
return 1

--- release allow-oom
if get('holder') ~= arg() then return end
call('HSET', meta, 'holder', '', 'token', '')
changed()

--- put_chunk allow-oom
if get('token') ~= arg() then return refuse('lease') end
call('HSET', chunks, arg(), arg())

--- switch allow-oom
if get('token') ~= arg() then return refuse('lease') end
local number, id, offset, generation, count, size = arg(), arg(), arg(), arg(), arg(), arg()
local base_number, base_id = get('base_number', 'base_id')
if id ~= base_id then
  local entry = call('XRANGE', log, number, number)[1]
  if tonumber(number) <= tonumber(base_number) or not entry or entry[2][2] ~= id then
    return refuse('stale')
  end
end
for index = 0, count - 1 do
  if call('HEXISTS', chunks, generation .. ':' .. index) == 0 then return refuse('stale') end
end
call('HSET', meta, 'base_number', number, 'base_id', id, 'base_offset', offset,
  'generation', generation, 'chunks', count, 'size', size)

--- trim allow-oom
if get('token') ~= arg() then return refuse('lease') end
call('XTRIM', log, 'MINID', digits(get('base_number') + 1))
call('ZREMRANGEBYSCORE', receipts, '-inf', digits(now()))

--- sweep allow-oom
if get('token') ~= arg() then return refuse('lease') end
local generation = get('generation')
for _, field in ipairs(call('HKEYS', chunks)) do
  if string.match(field, '^[^:]*') ~= generation then call('HDEL', chunks, field) end
end

--- publish allow-oom
if get('token') ~= arg() then return refuse('lease') end
local ranking, top, blobs = unpack(KEYS, 8, 10)
local view, channel, has_head, document = arg(), arg(), arg() == '1', arg()
if has_head then
  call('SET', ranking, document)
  call('DEL', top)
end
for _ = 1, tonumber(arg()) do call('ZADD', top, arg(), arg()) end
for _ = 1, tonumber(arg()) do call('HSET', blobs, arg(), arg()) end
for k = taken + 1, #ARGV do call('HDEL', blobs, ARGV[k]) end
call(call('EXISTS', ranking, blobs) > 0 and 'SADD' or 'SREM', published, view)
call('HINCRBY', meta, 'publishes', 1)
if has_head then redis.pcall('PUBLISH', channel, view) end

--- unpublish allow-oom
if get('token') ~= arg() then return refuse('lease') end
call('UNLINK', unpack(KEYS, 8, 10))
call('SREM', published, arg())
call('HINCRBY', meta, 'publishes', 1)

--- caught_up allow-oom
if get('token') ~= arg() then return refuse('lease') end
call('HSET', meta, 'shown', arg())
return get('publishes')

--- waiting no-writes
local holder, shown = get('holder', 'shown')
if not holder then return refuse('absent') end
local entry = call('XRANGE', log, digits(shown + 1), '+', 'COUNT', 1)[1]
return {holder, entry and entry[2][8] or ''}
