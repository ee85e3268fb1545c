-- Functions as Pinot's manual describes them.

CREATE TABLE docs AS SELECT '{"n": 9007199254740993, "f": 2.9, "s": "x", "z": null, "a": [{"k": "p", "v": 1}, {"k": "q", "v": 2}, {"k": "r"}]}' AS j

SET dialect = 'pinot'

SELECT concat('a', 'b', '-'), concat('a', 1), substr('hello', 1, 3), substr('hello', 1, -1), substr('hello', -2), substring('hello', 2, 2), strpos('abab', 'b'), strpos('abab', 'b', 2), strpos('a', 'x'), strrpos('abab', 'a'), lpad('hello', 2, 'x')
----
a-b | a1 | el | ello | lo | el | 1 | 3 | -1 | 2 | hello

SELECT split('a,,b', ','), splitPart('a,b,c', ',', 1), splitPart('a,b,c', ',', -1), splitPart('a,b,c', ',', 2, 1), splitPart('a', ',', 3), substringIndex('a.b.c', '.', 2), substringIndex('a.b.c', '.', -1), remove('banana', 'an'), strcmp('a', 'c'), hammingDistance('a', 'bc'), repeat('a', '-', 3), 'a_' LIKE 'a\_'
----
[a, b] | b | c | b,c | null | a.b | c | ba | -2 | -1 | a-a-a | true

SELECT regexpReplace('a1b2', '(\d)', '<$1>'), regexpReplace('aaa', 'a', 'x', 0, 1), regexpReplace('aAa', 'a', 'x', 1, -1, 'i'), regexpExtract('ab', '(x)', 1, 'none'), regexpExtract('ab12', '\d+'), regexpLike('Hello', 'ELL', 'i')
----
a<1>b<2> | axa | axx | none | 12 | true

SELECT year(1639351800000), day(1639351800000), day(1639351800000, 'CET'), dayOfWeek(1639351800000), hour(1639351800000, 'PST'), week(1639351800000), millisecond(1639351801123), year(toTimestamp(0)), timezoneHour('Asia/Kolkata'), timezoneMinute('Asia/Kolkata')
----
2021 | 12 | 13 | 7 | 15 | 49 | 123 | 1970 | 5 | 30

SELECT toEpochSeconds(1613472303999), toEpochDays(1613472303000), toEpochMinutesRounded(1613472303000, 10), toEpochHoursBucket(1613472303000, 10), fromEpochDays(1), fromEpochMinutesBucket(2, 10), timeConvert(7200, 'SECONDS', 'HOURS'), toEpochHours(toTimestamp(7200000))
----
1613472303 | 18674 | 26891200 | 44818 | 86400000 | 1200000 | 2 | 2

SELECT dateTrunc('week', 1639480981746), dateTrunc('week', 1639480981746, 'MILLISECONDS', 'UTC', 'SECONDS'), dateTrunc('week', 1639480981746, 'MILLISECONDS', 'CET', 'SECONDS'), dateTrunc('day', 90000, 'SECONDS'), dateTrunc('hour', toTimestamp(3600001))
----
1639353600000 | 1639353600 | 1639350000 | 86400 | 3600000

SELECT dateTimeConvert(1514804402000, '1:MILLISECONDS:EPOCH', '1:DAYS:EPOCH', '1:DAYS'), dateTimeConvert(1514804402000, '1:MILLISECONDS:EPOCH', '1:MILLISECONDS:EPOCH', '15:MINUTES'), dateTimeConvert(1514804402000, '1:MILLISECONDS:EPOCH', '1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm tz(Pacific/Kiritimati)', '1:MINUTES'), dateTimeConvert(20180101, '1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd', 'EPOCH|SECONDS|1', 'HOURS|1')
----
17532 | 1514804400000 | 2018-01-02 01:00 | 1514764800

SELECT toISO8601(dateTimeConvert(t, 'EPOCH', 'EPOCH', '5:HOURS')), toISO8601(dateTimeConvert(t, 'EPOCH', 'EPOCH', '5:HOURS', 'UTC')), toISO8601(t) FROM (SELECT fromISO8601('2024-09-20T00:13:27.834Z') AS t)
----
2024-09-19T20:00:00Z | 2024-09-20T00:00:00Z | 2024-09-20T00:13:27.834Z

SELECT toDateTime(1639137263123, 'yyyy-MM-dd''T''HH:mm:ss.SSSZ', 'CET'), toDateTime(1639137263000, 'EEE, d MMMM yy h a'), fromDateTime('2019-08-07', 'yyyy-MM-dd'), fromDateTime('2019-08-07 02', 'yyyy-MM-dd HH', 'Europe/Berlin'), fromDateTime('x', 'yyyy', 'UTC', -1)
----
2021-12-10T12:54:23.123+0100 | Fri, 10 December 21 11 AM | 1565136000000 | 1565136000000 | -1

SELECT timestampAdd(DAY, 1, 0), timestampDiff(HOUR, 0, 7199999), dateDiff('day', 1, 86400000), now() - ago('PT1.5S'), toTimestamp(5000) - 1000, dateBin('15m', toTimestamp(1000000), toTimestamp(0))
----
86400000 | 1 | 0 | 1500 | 4000 | 1970-01-01 00:15:00

SELECT jsonExtractScalar(j, '$.n', 'LONG'), jsonExtractScalar(j, '$.f', 'INT'), jsonExtractScalar(j, '$.f', 'DOUBLE'), jsonExtractScalar(j, '$.z', 'INT', -1), jsonExtractScalar(j, '$.no', 'STRING', 'none'), jsonExtractScalar(j, '$.a[*].v', 'INT_ARRAY'), jsonExtractScalar(j, '$.a[0]', 'STRING'), jsonExtractScalar('{', '$.a', 'LONG', '7') FROM docs
----
9007199254740993 | 2 | 2.9 | -1 | none | [1, 2] | {"k":"p","v":1} | 7

SELECT jsonPathString(j, '$[''s'']'), jsonPathLong(j, '$.a.length()'), jsonPathLong(j, '$.s', 0), jsonPathDouble(j, '$.a[-2].v'), jsonPathArray(j, '$.a[?(@.v >= 2 || @.k == ''r'')].k'), jsonPathArray(j, '$.a[1:].k'), jsonPathArrayDefaultEmpty(j, '$.no'), jsonPathExists(j, '$.a[2].v'), jsonExtractKey(j, '$..v')[2] FROM docs
----
x | 3 | 0 | 2.0 | [q, r] | [q, r] | [] | false | $['a'][1]['v']

SELECT arrayLength(a), arrayIndexOfInt(a, 2), arrayIndexOfInt(a, 9), arraySliceInt(a, 1, 3), arrayRemoveInt(a, 3), arrayRemoveInt(a, 9), arrayElementAtInt(a, 1), arraySortInt(a), arrayDistinctInt(a), arrayUnionInt(a, ARRAY[9]), valueIn(a, 3, 7), arraySum(a) FROM (SELECT ARRAY[3, 2, 3, 1] AS a)
----
4 | 1 | -1 | [2, 3] | [2, 3, 1] | [3, 2, 3, 1] | 3 | [1, 2, 3, 3] | [3, 2, 1] | [3, 2, 1, 9] | [3, 3] | 9

SELECT urlProtocol(u), urlDomain(u), urlDomainWithoutWWW(u), urlPort(u), urlPath(u), urlQueryString(u), urlFragment(u), extractURLParameter(u, 'b'), extractURLParameterNames(u), cutQueryString(cutWWW(u)) FROM (SELECT 'https://me@www.example.com:8080/p/q?a=1&b=2#f' AS u)
----
https | www.example.com | example.com | 8080 | /p/q | a=1&b=2 | f | 2 | [a, b] | https://me@example.com:8080/p/q#f

SELECT encodeUrl('a b/é'), decodeUrl('a+b%2F'), bytesToHex(toUtf8('é')), fromUtf8(fromBase64('aGk=')), hexDecimalToLong('0xff'), longToHexDecimal(255), crc32(toUtf8('a')), isSubnetOf('192.0.2.0/24', '192.0.2.7')
----
a+b%2F%C3%A9 | a b/ | c3a9 | hi | 255 | ff | -390611389 | true

SELECT jsonExtractScalar(j, '$.n', 'INT') FROM docs
---- error: cannot read the JSON '9007199254740993' as INT

SELECT jsonExtractScalar('{', '$.a', 'INT')
---- error: '{' is not JSON

SELECT fromEpochDays(9223372036854775807)
---- error: overflows LONG

SELECT toEpochDaysBucket(1, 0)
---- error: must be positive

SELECT ago('1 day')
---- error: '1 day' is not a duration

SELECT toDateTime(0, 'yyyy-qq')
---- error: the letter q

SELECT dateTimeConvert(0, '1:WEEKS:EPOCH', 'EPOCH', '1:DAYS')
---- error: 'WEEKS' is not
