-- Rows are as DuckDB gives them, unless a comment says otherwise.

CREATE TABLE words AS FROM (VALUES ('hello'), (''), (NULL), ('héllo wörld, and more'), ('  a_b%c  '), ('special packages requests'), ('日本語')) t(s)

SELECT length(s), strlen(s), bit_length(s), ascii(s), unicode(s), upper(s), lower(upper(s)), reverse(s) FROM words
----
5 | 5 | 40 | 104 | 104 | HELLO | hello | olleh
0 | 0 | 0 | 0 | -1 | (empty) | (empty) | (empty)
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
21 | 23 | 184 | 104 | 104 | HÉLLO WÖRLD, AND MORE | héllo wörld, and more | erom dna ,dlröw olléh
9 | 9 | 72 | 32 | 32 |   A_B%C   |   a_b%c   |   c%b_a  
25 | 25 | 200 | 115 | 115 | SPECIAL PACKAGES REQUESTS | special packages requests | stseuqer segakcap laiceps
3 | 9 | 72 | 26085 | 26085 | 日本語 | 日本語 | 語本日

SELECT s || '-' || s, concat(s, 1, NULL, 2.50), concat_ws('/', s, NULL, 'x'), s || 7 FROM words
----
hello-hello | hello12.50 | hello/x | hello7
- | 12.50 | /x | 7
NULL | 12.50 | x | NULL
héllo wörld, and more-héllo wörld, and more | héllo wörld, and more12.50 | héllo wörld, and more/x | héllo wörld, and more7
  a_b%c  -  a_b%c   |   a_b%c  12.50 |   a_b%c  /x |   a_b%c  7
special packages requests-special packages requests | special packages requests12.50 | special packages requests/x | special packages requests7
日本語-日本語 | 日本語12.50 | 日本語/x | 日本語7

SELECT substring(s, 2, 3), substring(s, 0, 2), substring(s, -3), substring(s, -7, 4), substring(s, 4, -2), substr(s, 2, 14), s[2], s[-1], s[2:-2], s[:3] FROM words
----
ell | h | llo | he | el | ello | e | o | ell | hel
(empty) | (empty) | (empty) | (empty) | (empty) | (empty) | (empty) | (empty) | (empty) | (empty)
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
éll | h | ore | nd m | él | éllo wörld, an | é | e | éllo wörld, and mor | hél
 a_ |   | c   | a_b% |  a |  a_b%c   |   |   |  a_b%c  |   a
pec | s | sts | eque | pe | pecial package | p | s | pecial packages request | spe
本語 | 日 | 日本語 | (empty) | 本語 | 本語 | 本 | 語 | 本 | 日本語

SELECT left(s, 2), left(s, -2), right(s, 2), right(s, -2), right(s, 0), right(s, 99) FROM words
----
he | hel | lo | llo | (empty) | hello
(empty) | (empty) | (empty) | (empty) | (empty) | (empty)
NULL | NULL | NULL | NULL | NULL | NULL
hé | héllo wörld, and mo | re | llo wörld, and more | (empty) | héllo wörld, and more
   |   a_b%c |    | a_b%c   | (empty) |   a_b%c  
sp | special packages reques | ts | ecial packages requests | (empty) | special packages requests
日本 | 日 | 本語 | 語 | (empty) | 日本語

SELECT '<' || trim(s) || '>', '<' || ltrim(s) || '>', '<' || rtrim(s) || '>', trim(s, 'hoé '), trim(LEADING 'h' FROM s) || '.' FROM words
----
<hello> | <hello> | <hello> | ell | ello.
<> | <> | <> | (empty) | .
NULL | NULL | NULL | NULL | NULL
<héllo wörld, and more> | <héllo wörld, and more> | <héllo wörld, and more> | llo wörld, and more | éllo wörld, and more.
<a_b%c> | <a_b%c  > | <  a_b%c> | a_b%c |   a_b%c  .
<special packages requests> | <special packages requests> | <special packages requests> | special packages requests | special packages requests.
<日本語> | <日本語> | <日本語> | 日本語 | 日本語.

SELECT contains(s, 'll'), starts_with(s, 'hé'), ends_with(s, 'o'), strpos(s, 'l'), position('語' IN s), instr(s, '') FROM words
----
true | false | true | 3 | 0 | 1
false | false | false | 0 | 0 | 1
NULL | NULL | NULL | NULL | NULL | NULL
true | true | false | 3 | 0 | 1
false | false | false | 0 | 0 | 1
false | false | false | 7 | 0 | 1
false | false | false | 0 | 3 | 1

SELECT s LIKE 'hello', s LIKE 'h%', s LIKE 'héllo%', s LIKE '%o', s LIKE '%ll%', s LIKE '%special%requests%', s LIKE 'h_llo%', s LIKE '___', s LIKE '%', s LIKE '', s LIKE '%l_', s NOT LIKE '%_l%o%' FROM words
----
true | true | false | true | true | false | true | false | true | false | true | false
false | false | false | false | false | false | false | false | true | true | false | true
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
false | true | true | false | true | false | true | false | true | false | false | false
false | false | false | false | false | false | false | false | true | false | false | true
false | false | false | false | false | true | false | false | true | false | false | true
false | false | false | false | false | false | false | true | true | false | false | true

SELECT s LIKE '%a!_b!%%' ESCAPE '!', s ILIKE 'HÉ%', s ILIKE '%PACK%', s LIKE s, 'hello' LIKE s || '%' FROM words
----
false | false | false | true | true
false | false | false | true | true
NULL | NULL | NULL | NULL | NULL
false | true | false | true | false
true | false | false | true | false
false | false | true | true | false
false | false | false | true | false

SELECT repeat('a', 5000) LIKE repeat('%a', 6) || '%', repeat('a', 20) LIKE repeat('%_a', 5) || '%b'
----
true | false

SELECT replace(s, 'l', 'LL'), replace(s, '', 'x'), translate(s, 'lé日', '1e'), lpad(s, 7, 'xy'), rpad(s, 7, 'é') || '.', repeat(s, 2), repeat(s, -1) FROM words
----
heLLLLo | hello | he11o | xyhello | helloéé. | hellohello | (empty)
(empty) | (empty) | (empty) | xyxyxyx | ééééééé. | (empty) | (empty)
NULL | NULL | NULL | NULL | NULL | NULL | NULL
héLLLLo wörLLd, and more | héllo wörld, and more | he11o wör1d, and more | héllo w | héllo w. | héllo wörld, and morehéllo wörld, and more | (empty)
  a_b%c   |   a_b%c   |   a_b%c   |   a_b%c |   a_b%c. |   a_b%c    a_b%c   | (empty)
speciaLL packages requests | special packages requests | specia1 packages requests | special | special. | special packages requestsspecial packages requests | (empty)
日本語 | 日本語 | 本語 | xyxy日本語 | 日本語éééé. | 日本語日本語 | (empty)

SELECT string_split(s, 'l'), split_part(s, 'l', 1), split_part(s, ' ', -1), split_part(s, 'l', 9), len(string_split(s, '')) FROM words
----
[he, '', o] | he | hello | (empty) | 5
[''] | (empty) | (empty) | (empty) | 1
NULL | NULL | NULL | NULL | NULL
[hé, '', o wör, 'd, and more'] | hé | more | (empty) | 21
['  a_b%c  '] |   a_b%c   | (empty) | (empty) | 9
[specia, ' packages requests'] | specia | requests | (empty) | 25
[日本語] | 日本語 | 日本語 | (empty) | 3

SELECT length(repeat(s, 3000)), md5(repeat(s, 3000)), md5(upper(repeat(s, 3000))), md5(replace(repeat(s, 3000), 'l', 'xyz')), len(string_split(repeat(s, 3000), 'l')), md5(reverse(lpad(s, 9000, 'aé'))), length(from_base64(to_base64(encode(repeat(s, 3000))))::VARCHAR) FROM words
----
15000 | 20a65e9d47a47aa57f418ae211215ff7 | 8fa18e739ffeeefac426c2cc623b37cf | 92387cd022c520896fc09f43068744fe | 6001 | 2a87f35c9c6a6fd39cbb42e89985b948 | 15000
0 | d41d8cd98f00b204e9800998ecf8427e | d41d8cd98f00b204e9800998ecf8427e | d41d8cd98f00b204e9800998ecf8427e | 1 | 0faf6bc8c0611d222347bb2adb8322b9 | 0
NULL | NULL | NULL | NULL | NULL | NULL | NULL
63000 | ebd8ae886021cb47faf0089ddbdf7bdb | 712c0a953439fd659a03383899accd75 | 78818ade40d62d52d7b9bbc25ecd33de | 9001 | 4f47d2eda27460c90fa503386aab3b15 | 105000
27000 | 7cbcccc2874fb54acd0f9eabcf1cceda | ef82da3b7b621fcc3522c083cef81a6c | 7cbcccc2874fb54acd0f9eabcf1cceda | 1 | f8e31fa21a9b794cc357d9dcfec613dc | 27000
75000 | 89b55e3d573c8c9553f34237e25e45ac | 0a6da34fb98afc615e6af0afc33c1a8c | e2184120d4baadc624ab349010acfbc0 | 3001 | 321828bc92cd2c18eadd21c0e9f24da1 | 75000
9000 | 8dcb93e647f7ad2432618074cb998e01 | 8dcb93e647f7ad2432618074cb998e01 | 8dcb93e647f7ad2432618074cb998e01 | 1 | fd4802168bfbbb0d2b7e2f3a6e7c9a92 | 108000

SELECT upper('@AZ[`az{@AZ[`az{@z'), lower('@AZ[`az{@AZ[`az{@Z'), chr(233), strip_accents('Mühleisen é'), nfc_normalize('e' || chr(769)) = 'é', length_grapheme('e' || chr(769)), levenshtein('kitten', 'sitting'), hamming('abc', 'abd')
----
@AZ[`AZ{@AZ[`AZ{@Z | @az[`az{@az[`az{@z | é | Muhleisen e | true | 1 | 3 | 1

SELECT format('{} and {}', 'a', 1), format('{1}{0}{{}}', 'a', 'b'), format('{:.2f}', 3.14159), format('{:,}', 1234567), format('{:>5}/{:<5}/{:*^5}', 'a', 1, 'b'), format('{:05d}', -42), format('{:x}', 255), format('{}', 1.5::DOUBLE)
----
a and 1 | ba{} | 3.14 | 1,234,567 |     a/1    /**b** | -0042 | ff | 1.5

SELECT printf('%s=%d%%', 'a', 5), printf('%5.1f/%-4d/%04d/%e', 2.25::DOUBLE, 7, 42, 1234.5), printf('%,d', 1234567), printf('[%5s]', 'é')
----
a=5% |   2.2/7   /0042/1.234500e+03 | 1,234,567 | [    é]

SELECT regexp_matches(s, 'l+o'), regexp_matches(s, '^HEL', 'i'), regexp_full_match(s, 'h.*o|x'), s SIMILAR TO '.{3}', regexp_matches('a_b', s) FROM words
----
true | true | true | false | false
false | false | false | false | true
NULL | NULL | NULL | NULL | NULL
true | false | false | false | false
false | false | false | false | false
false | false | false | false | false
false | false | false | true | false

SELECT regexp_extract(s, '[a-z]+'), regexp_extract(s, '(\w)(l+)', 2), regexp_extract_all(s, '[aeo]'), regexp_replace(s, '(l)', '<\1>'), regexp_replace(s, '[lL]', '', 'g'), regexp_split_to_array(s, '[ l]+') FROM words
----
hello | ll | [e, o] | he<l>lo | heo | [he, o]
(empty) | (empty) | [] | (empty) | (empty) | ['']
NULL | NULL | NULL | NULL | NULL | NULL
h | l | [o, a, o, e] | hé<l>lo wörld, and more | héo wörd, and more | [hé, o, wör, 'd,', and, more]
a | (empty) | [a] |   a_b%c   |   a_b%c   | ['', a_b%c, '']
special | l | [e, a, a, a, e, e, e] | specia<l> packages requests | specia packages requests | [specia, packages, requests]
(empty) | (empty) | [] | 日本語 | 日本語 | [日本語]

SELECT regexp_extract_all('ab', '(x)?a', 1), string_split_regex('a1b', '[0-9]+'), regexp_escape('a.b*c d'), regexp_matches('a.c', '.', 'l'), regexp_replace('abc', 'x*', '-', 'g')
----
[NULL] | [a, b] | a\.b\*c\ d | true | -a-b-c-

SELECT regexp_replace('aaa', '^a', 'x', 'g'), regexp_replace('ab cd', '\b\w', 'x', 'g'), regexp_replace('baaéc', 'a*', '-', 'g'), regexp_replace('a.a', 'a$', 'x', 'g'), length(regexp_replace(repeat('ab', 5000), 'a', 'xy', 'g'))
----
xaa | xb xd | -b-é-c- | a.x | 15000

SELECT md5(s), sha1(s), sha256(s), hex(s), decode(unhex(hex(s))), to_base64(encode(s)), url_encode(s), url_decode(url_encode(s)) FROM words
----
5d41402abc4b2a76b9719d911017c592 | aaf4c61ddcc5e8a2dabede0f3b482cd9aea9434d | 2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824 | 68656C6C6F | hello | aGVsbG8= | hello | hello
d41d8cd98f00b204e9800998ecf8427e | da39a3ee5e6b4b0d3255bfef95601890afd80709 | e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 | (empty) | (empty) | (empty) | (empty) | (empty)
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
248bf47b12588266423bd738868d9735 | 0349a507a2c7824612944f6d01e1ad1506b2e770 | 68ee8095b11ea552a2095450650de9e5aa5f8a331f92a8783f1911c37928219f | 68C3A96C6C6F2077C3B6726C642C20616E64206D6F7265 | héllo wörld, and more | aMOpbGxvIHfDtnJsZCwgYW5kIG1vcmU= | h%C3%A9llo%20w%C3%B6rld%2C%20and%20more | héllo wörld, and more
304c89c7ae1b389008973065688ef4d0 | d24772638101e8eee9684b45370a17888bd687d6 | c58dc6a4db5157025f2ab94034e6e8319aeb8c06799f5c4f57cf17434632294e | 2020615F6225632020 |   a_b%c   | ICBhX2IlYyAg | %20%20a_b%25c%20%20 |   a_b%c  
db5f1f55757a778578fc93b886c456c8 | 38c2b599853fbb894e89bc3e017850e6baf985dc | 316878ae3b08df6670941b7ece9384ef3fc35290927e622e01c50804114d1af3 | 7370656369616C207061636B61676573207265717565737473 | special packages requests | c3BlY2lhbCBwYWNrYWdlcyByZXF1ZXN0cw== | special%20packages%20requests | special packages requests
00110af8b4393ef3f72c50be5b332bec | c12140a0ffb4e56481b4fe0a7a25040c2eafa9ca | 77710aedc74ecfa33685e33a6c7df5cc83004da1bdcef7fb280f5c2b2e97e0a5 | E697A5E69CACE8AA9E | 日本語 | 5pel5pys6Kqe | %E6%97%A5%E6%9C%AC%E8%AA%9E | 日本語

SELECT hex(255), hex(-1), bin(5), to_base(255, 16, 4), unhex('F'), '\x01'::BLOB || '\x02'::BLOB, octet_length('\x01\x02'::BLOB), hash(1) = hash(1::BIGINT), hash('a') = hash('b'), length(uuid()::VARCHAR)
----
FF | FFFFFFFFFFFFFFFF | 101 | 00FF | \x0F | \x01\x02 | 2 | true | false | 36

-- DuckDB lacks these, or refuses such places.
SELECT overlay('abcdef' PLACING 'XY' FROM 2 FOR 3), initcap('hELLO wörld'), substring('abc', 2, 9223372036854775807), substring('abc', -9223372036854775807, 2), right('abc', -9223372036854775807)
----
aXYef | Hello Wörld | bc | (empty) | (empty)

SELECT repeat('a', 5000) LIKE repeat('%_a', 60) || '%b%'
----
false

SELECT repeat('ab', 2000000000)
---- error: larger than the 2147483647 bytes

SELECT lpad('a', 9223372036854775807, 'xy')
---- error: larger than

SELECT lpad('a', 3, '')
---- error: cannot fill 'a'

SELECT chr(55296)
---- error: 55296 is not the code point

SELECT 'a' LIKE 'a!' ESCAPE '!'
---- error: ends with the escape

SELECT regexp_matches('a', '(')
---- error: bad regular expression '('

SELECT regexp_matches('a', s || '[') FROM words
---- error: bad regular expression

SELECT regexp_replace('a', 'a', '\3')
---- error: uses group 3

SELECT format('{} {}', 1)
---- error: needs more than 1 arguments

SELECT printf('%d', 'a')
---- error: cannot write 'a'

SELECT unhex('xy')
---- error: 'xy' is not hexadecimal

SELECT decode('\xFF'::BLOB)
---- error: is not UTF-8

SELECT 'hello' ~ 'ell', 'hello' !~ 'ell', 'hello' ~ '^ell', 'hello' SIMILAR TO 'ell'
----
true | false | false | false
