-- Each section is one script, made of its flags, this prelude and its own lines.
-- Scripts do not roll back, so each checks everything before its first write.
-- Only new data is refused when memory is full: what frees or replaces it has allow-oom.
-- server.py defines FORMAT and NEEDS_MIGRATION. KEYS are either `keys.of_board` or `keys.OF_STORE`.
local meta, state, log, chunks, positions, receipts, letters, published = unpack(KEYS, 2, 9)
local boards, heartbeats = unpack(KEYS, 3, 4)
local call, taken = redis.call, 0

-- A board's meta holds its format's number. In format 1 it held the board's state.
local function format_in(key)
  if call('TYPE', key).ok == 'hash' then return 1 end
  return tonumber(call('GET', key) or 0)
end

local format = format_in(meta)
local newest = math.max(format, format_in(KEYS[1]))
if newest > FORMAT then return redis.error_reply('FORMAT ' .. newest) end
if format == 1 then
  if NEEDS_MIGRATION then return redis.error_reply('FORMAT 1') end
  state = meta
end

local function arg()
  taken = taken + 1
  return ARGV[taken]
end

local function get(...)
  return unpack(call('HMGET', state, ...))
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
  redis.pcall('PUBLISH', 'duelrank:{_}:changes', string.match(state, '{(.*)}'))
end

local function status()
  return call('HMGET', state, 'revision', 'token', 'publishes', 'number', 'last', 'offset',
    'base_number', 'base_id', 'base_offset', 'generation', 'chunks', 'size')
end

local function begin(id, config, revision)
  call('SET', meta, FORMAT)
  call('HSET', state, 'id', id, 'config', config, 'revision', revision, 'holder', '', 'token', '',
    'publishes', 0, 'shown', 0, 'letters', 0, 'number', 0, 'last', id, 'offset', 0,
    'base_number', 0, 'base_id', id, 'base_offset', 0, 'generation', '', 'chunks', 0, 'size', 0)
  changed()
end

local function append(commit, time, delta)
  local number, last, offset = get('number', 'last', 'offset')
  local chained = string.sub(redis.sha1hex(last .. commit), 1, #last)
  number, offset = digits(number + 1), digits(offset + #delta)
  call('XADD', log, number .. '-0',
    'id', chained, 'offset', offset, 'previous', last, 'time', time, 'data', delta)
  call('HSET', state, 'number', number, 'last', chained, 'offset', offset)
  changed()
end

-- Takes a total, a limit and then the remaining arguments as dead letters.
local function add_letters()
  local total, limit = arg(), arg()
  if total == '0' then return end
  for k = taken + 1, #ARGV do call('RPUSH', letters, ARGV[k]) end
  call('LTRIM', letters, '-' .. limit, -1)
  call('HINCRBY', state, 'letters', total)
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

--- migrate_store allow-oom
-- The last key held format 1's heartbeats. As a string, it makes them fail.
if format > 1 then return end
call('SET', KEYS[#KEYS], FORMAT)
call('SET', meta, FORMAT)

--- migrate_board allow-oom
-- Format 1 reads meta as a hash before any write. As a string, it makes them all fail.
if format ~= 1 or (get('config') or '') ~= arg() then return end
call('HSET', meta, 'config', arg(), 'revision', arg(), 'holder', '', 'token', '')
call('RENAME', meta, KEYS[3])
call('SET', meta, FORMAT)
changed()

--- ping no-writes
return 1

--- boards no-writes
return call('SMEMBERS', boards)

--- register
local board, limit = arg(), tonumber(arg())
if call('SISMEMBER', boards, board) == 1 then return end
if call('SCARD', boards) >= limit then return refuse('crowded') end
call('SADD', boards, board)
call('SET', meta, FORMAT)

--- heartbeat allow-oom
-- Schedulers are scored by the end of their life.
local scheduler, life = arg(), arg()
call('ZADD', heartbeats, digits(now() + life), scheduler)
call('ZREMRANGEBYSCORE', heartbeats, '-inf', digits(now()))
return call('ZRANGE', heartbeats, 0, -1)

--- alive no-writes
return tonumber(call('ZSCORE', heartbeats, arg()) or 0) > now()

--- field no-writes
return get(arg())

--- room
return 1

--- create
if not get('id') then begin(arg(), arg(), arg()) end

--- swap_config allow-oom
if get('config') ~= arg() then return 0 end
call('HSET', state, 'config', arg(), 'revision', arg())
changed()
return 1

--- erase allow-oom
if get('config') ~= arg() then return 0 end
local config, revision = arg(), arg()
call('HSET', state, 'config', config, 'revision', revision)
append(revision, arg(), arg())
for k = taken + 1, #ARGV do call('LREM', letters, 1, ARGV[k]) end
return 1

--- scrub allow-oom
-- A trim only marks the entries that share a node with later ones, and a dump would hold them.
local entries = call('XRANGE', log, '-', '+')
call('DEL', log)
for _, entry in ipairs(entries) do call('XADD', log, entry[1], unpack(entry[2])) end

--- delete allow-oom
if get('id') ~= arg() then return 1 end
if not declared() then return 0 end
for k = 2, #KEYS do call('UNLINK', KEYS[k]) end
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
for k = 2, #KEYS - 1 do call('UNLINK', KEYS[k]) end
call('PERSIST', incoming)
if count ~= '0' then call('RENAME', incoming, chunks) end
begin(id, config, revision)
call('HSET', state, 'generation', generation, 'chunks', count, 'size', size)
for _ = 1, tonumber(arg()) do call('HSET', positions, arg(), arg()) end
add_letters()
return 1

--- stage
-- The last key holds the chunks of a board that is being restored. They expire if that is given up.
call('HSET', KEYS[#KEYS], arg(), arg())
call('EXPIRE', KEYS[#KEYS], 3600)

--- positions no-writes
if not get('id') then return refuse('absent') end
return call('HGETALL', positions)

--- commit
local board, commit, remember, limit, time = arg(), arg(), arg(), arg(), arg()
local has_delta, delta = arg() == '1', arg()
local id, offset, base, size = get('id', 'offset', 'base_offset', 'size')
if not id then return refuse('absent') end
if board ~= '' and board ~= id then return refuse('reborn') end
if call('ZSCORE', receipts, commit) then return get('number') end
local moves = {}
for _ = 1, tonumber(arg()) do
  local source, has_position, expected = arg(), arg() == '1', arg()
  if call('HGET', positions, source) ~= (has_position and expected) then return refuse('moved') end
  moves[source] = arg()
end
if has_delta then
  if offset - base > limit + 2 * size then return refuse('backlog') end
  append(commit, time, delta)
end
for source, position in pairs(moves) do call('HSET', positions, source, position) end
add_letters()
call('ZREMRANGEBYSCORE', receipts, '-inf', digits(now()))
call('ZADD', receipts, digits(now() + 1000 * remember), commit)
return get('number')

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
call('HSET', state, 'holder', scheduler, 'token', token)
changed()
return 1

--- release allow-oom
if get('holder') ~= arg() then return end
call('HSET', state, 'holder', '', 'token', '')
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
call('HSET', state, 'base_number', number, 'base_id', id, 'base_offset', offset,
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
local ranking, top, blobs = unpack(KEYS, 10, 12)
local view, channel, has_head, document = arg(), arg(), arg() == '1', arg()
local afresh, drop_ratings, follows = arg() == '1', arg() == '1', arg()
if follows ~= '' and call('HEXISTS', blobs, follows) == 0 then return 0 end
if afresh then call('DEL', blobs) end
if drop_ratings then call('UNLINK', unpack(KEYS, 13, 15)) end
if has_head then
  call('SET', ranking, document)
  call('DEL', top)
end
for _ = 1, tonumber(arg()) do call('ZADD', top, arg(), arg()) end
for _ = 1, tonumber(arg()) do call('HSET', blobs, arg(), arg()) end
for k = taken + 1, #ARGV do call('HDEL', blobs, ARGV[k]) end
call(call('EXISTS', ranking, blobs) > 0 and 'SADD' or 'SREM', published, view)
call('HINCRBY', state, 'publishes', 1)
if has_head then redis.pcall('PUBLISH', channel, view) end
return 1

--- publish_ratings allow-oom
if get('token') ~= arg() then return refuse('lease') end
local ratings, held, staging = unpack(KEYS, 13, 15)
local version, staged, first, last = arg(), arg() == '1', arg() == '1', arg() == '1'
if tonumber(version) < tonumber(call('GET', held) or 0) then return end
if first then call('UNLINK', staging) end
local set = staged and staging or ratings
for _ = 1, tonumber(arg()) do call('ZREM', set, arg()) end
for k = taken + 1, #ARGV, 1000 do call('ZADD', set, unpack(ARGV, k, math.min(k + 999, #ARGV))) end
if not last then return end
if staged then
  call('UNLINK', ratings)
  if call('EXISTS', staging) == 1 then call('RENAME', staging, ratings) end
end
call('SET', held, version)

--- progress no-writes
if not get('id') then return refuse('absent') end
return call('HMGET', state, 'revision', 'publishes', 'shown', 'number')

--- unpublish allow-oom
if get('token') ~= arg() then return refuse('lease') end
call('UNLINK', unpack(KEYS, 10, 15))
call('SREM', published, arg())
call('HINCRBY', state, 'publishes', 1)

--- caught_up allow-oom
if get('token') ~= arg() then return refuse('lease') end
call('HSET', state, 'shown', arg())
return get('publishes')

--- waiting no-writes
local holder, shown = get('holder', 'shown')
if not holder then return refuse('absent') end
local entry = call('XRANGE', log, digits(shown + 1), '+', 'COUNT', 1)[1]
return {holder, entry and entry[2][8] or ''}
