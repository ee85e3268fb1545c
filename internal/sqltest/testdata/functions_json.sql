-- Rows are as DuckDB gives them, unless a comment says otherwise.

CREATE TABLE docs AS SELECT j::JSON AS j FROM (VALUES ('{"a": 9007199254740993, "b": {"c": [1, 2.50, "x\ny"]}, "d e": null}'), ('[10, {"a": true}]'), ('"text"'), (NULL)) t(j)

SELECT j->'a', j->>'a', j->'b'->'c', j->>'$.b.c[1]', length(j->>'$.b.c[#-1]'), j->0, j->-1, j->>'/1/a', j->'$."d e"', j->>'d e', j->'$' FROM docs
----
9007199254740993 | 9007199254740993 | [1,2.5,"x\ny"] | 2.5 | 3 | NULL | NULL | NULL | null | NULL | {"a":9007199254740993,"b":{"c":[1,2.5,"x\ny"]},"d e":null}
NULL | NULL | NULL | NULL | NULL | 10 | {"a":true} | true | NULL | NULL | [10,{"a":true}]
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | "text"
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT json_extract(j, '$.b.c[*]')[2], json_extract_string(j, '$..a'), json_extract(j, ['a', '$[0]']), json_value(j, 'a'), json_exists(j, '$.b'), j.b.c[0] FROM docs
----
2.5 | [9007199254740993] | [9007199254740993, NULL] | 9007199254740993 | true | 1
NULL | [true] | [NULL, 10] | NULL | false | NULL
NULL | [] | [NULL, NULL] | NULL | false | NULL
NULL | NULL | NULL | NULL | NULL | NULL

SELECT json_type(j), json_type(j, 'a'), json_keys(j), json_keys(j, 'b'), json_array_length(j), json_array_length(j, '$.b.c'), json(j) FROM docs
----
OBJECT | UBIGINT | [a, b, d e] | [c] | 0 | 3 | {"a":9007199254740993,"b":{"c":[1,2.5,"x\ny"]},"d e":null}
ARRAY | NULL | [] | NULL | 2 | NULL | [10,{"a":true}]
VARCHAR | NULL | [] | NULL | 0 | NULL | "text"
NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT json_valid('{"a":1}'), json_valid('{a}'), to_json([1, NULL]), to_json('a"b'), json_array(1, 'a', NULL, [2]), json_object('a', 1, 'b', {'c': DATE '2020-01-01'}), json_array(), json_object(), '{"a": {"b": 1}}'->'a'->>'b', json_type('[1,"a",[]]', '$[*]')
----
true | false | [1,null] | "a\"b" | [1,"a",null,[2]] | {"a":1,"b":{"c":"2020-01-01"}} | [] | {} | 1 | [UBIGINT, VARCHAR, ARRAY]

SELECT '{a'->'a'
---- error: '{a'

SELECT j->'$.a[' FROM docs
---- error: bad JSON path '$.a['

SELECT json_object('a')
---- error: in pairs

SELECT json_extract(repeat('[', 1500) || repeat(']', 1500), '$..a')
---- error: nested more than 1000 deep
