-- What compilers.sh has Lua run: calls, tables, strings, closures and the collector.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local function tree(depth)
	return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function leaves(node)
	return node[1] and leaves(node[1]) + leaves(node[2]) or 1
end

local seed = 1
local function random(limit)
	seed = seed * 16807 % 2147483647
	return seed % limit
end

local words, counts, distinct = {}, {}, {}
for i = 1, 3000 do
	words[i] = string.char(97 + random(26), 97 + random(26)):rep(1 + random(3))
end
for word in table.concat(words, " "):gmatch("%a+") do
	counts[word] = (counts[word] or 0) + 1
	if counts[word] == 1 then distinct[#distinct + 1] = word end
end
table.sort(distinct, function(a, b)
	return counts[a] > counts[b] or counts[a] == counts[b] and a < b
end)

local composite, primes = {}, 0
for n = 2, 20000 do
	if not composite[n] then
		primes = primes + 1
		for multiple = n * n, 20000, n do composite[multiple] = true end
	end
end

print(fib(20), leaves(tree(12)), distinct[1], #distinct, primes)
