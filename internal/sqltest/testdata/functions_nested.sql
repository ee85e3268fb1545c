-- Rows are as DuckDB gives them, unless a comment says otherwise.

CREATE TABLE lists AS FROM (VALUES ([3, 1, 2]), ([]), (NULL), ([1, NULL, 1, 5, 4])) t(a)

SELECT a[1], a[-1], a[0], a[9], a[2:], a[:-2], a[3:2], len(a), array_length(a, 1), a || [9], list_concat(a, [9], NULL), list_append(a, 9), list_prepend(9, a) FROM lists
----
3 | 2 | NULL | NULL | [1, 2] | [3, 1] | [] | 3 | 3 | [3, 1, 2, 9] | [3, 1, 2, 9] | [3, 1, 2, 9] | [9, 3, 1, 2]
NULL | NULL | NULL | NULL | [] | [] | [] | 0 | 0 | [9] | [9] | [9] | [9]
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | [9] | [9] | [9]
1 | 4 | NULL | NULL | [NULL, 1, 5, 4] | [1, NULL, 1, 5] | [] | 5 | 5 | [1, NULL, 1, 5, 4, 9] | [1, NULL, 1, 5, 4, 9] | [1, NULL, 1, 5, 4, 9] | [9, 1, NULL, 1, 5, 4]

SELECT list_contains(a, 1), list_position(a, 1), list_position(a, NULL), list_reverse(a), list_sort(a, 'ASC', 'NULLS LAST'), list_sort(a, 'DESC', 'NULLS FIRST'), list_sort(list_distinct(a)), list_unique(a), array_to_string(a, '-') FROM lists
----
true | 2 | NULL | [2, 1, 3] | [1, 2, 3] | [3, 2, 1] | [1, 2, 3] | 3 | 3-1-2
false | NULL | NULL | [] | [] | [] | [] | 0 | (empty)
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
true | 1 | 2 | [4, 5, 1, NULL, 1] | [1, 1, 4, 5, NULL] | [NULL, 5, 4, 1, 1] | [1, 4, 5] | 3 | 1-1-5-4

SELECT list_first(a), list_last(a), list_min(a), list_max(a), list_sum(a), list_avg(a), list_has_any(a, [5, 7]), list_has_all(a, [1, 2]), list_sort(list_intersect(a, [1, 5])), flatten([a, [0]]) FROM lists
----
3 | 2 | 1 | 3 | 6 | 2.0 | false | true | [1] | [3, 1, 2, 0]
NULL | NULL | NULL | NULL | NULL | NULL | false | false | [] | [0]
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | [0]
1 | 4 | 1 | 5 | 11 | 2.75 | true | false | [1, 5] | [1, NULL, 1, 5, 4, 0]

SELECT range(3), range(5, 0, -2), generate_series(1, 3), generate_series(3, 1), range(1, 1), range(1, 5, 0), range(100000)[99999], generate_series(9223372036854775806, 9223372036854775807)
----
[0, 1, 2] | [5, 3, 1] | [1, 2, 3] | [] | [] | [] | 99998 | [9223372036854775806, 9223372036854775807]

SELECT generate_series(DATE '2020-01-31', DATE '2020-03-31', INTERVAL 1 MONTH), range(TIMESTAMP '2020-01-01', TIMESTAMP '2020-01-02', INTERVAL 12 HOUR)
----
['2020-01-31 00:00:00', '2020-02-29 00:00:00', '2020-03-29 00:00:00'] | ['2020-01-01 00:00:00', '2020-01-01 12:00:00']

SELECT [1, 2.5], ['a', NULL], [[1], [2, 3]][2][1], list_contains([0.0::DOUBLE], -0.0::DOUBLE), list_sort(['b', 'a']), list_sum([1.10, 2.25]), list_contains([[1]], [1]), list_contains(['a'], 'a')
----
[1.0, 2.5] | [a, NULL] | 2 | true | [a, b] | 3.35 | true | true

SELECT list_unique(range(20000) || range(30000)), len(list_distinct(range(2000) || range(3000))), list_unique([0.0::DOUBLE, -0.0::DOUBLE, 1]), list_unique([[1], [1], [2]])
----
30000 | 3000 | 2 | 2

SELECT {'a': a, 'b': 'x'}, ({'a': a, 'b': 'x'}).a, struct_pack(n := 1)['n'], row(1, a)[2], struct_insert({'a': 1}, b := a) FROM lists
----
{'a': [3, 1, 2], 'b': x} | [3, 1, 2] | 1 | [3, 1, 2] | {'a': 1, 'b': [3, 1, 2]}
{'a': [], 'b': x} | [] | 1 | [] | {'a': 1, 'b': []}
{'a': NULL, 'b': x} | NULL | 1 | NULL | {'a': 1, 'b': NULL}
{'a': [1, NULL, 1, 5, 4], 'b': x} | [1, NULL, 1, 5, 4] | 1 | [1, NULL, 1, 5, 4] | {'a': 1, 'b': [1, NULL, 1, 5, 4]}

SELECT m, m['a'], m['z'], map_keys(m), map_values(m), cardinality(m), map_contains(m, 'b'), map_extract(m, 'a'), map_entries(m), map_from_entries(map_entries(m)) FROM (VALUES (map(['a', 'b'], [1, NULL])), (NULL)) t(m)
----
{a=1, b=NULL} | 1 | NULL | [a, b] | [1, NULL] | 2 | true | [1] | [{'key': a, 'value': 1}, {'key': b, 'value': NULL}] | {a=1, b=NULL}
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT map([1, 2], ['a', 'b'])[2::BIGINT], map(), MAP {'k': 1}
----
b | {} | {k=1}

SELECT range(1000000000)
---- error: larger than

SELECT map([1, 1], [2, 3])
---- error: the key 1 twice

SELECT map([1], [2, 3])
---- error: as many values as keys

SELECT map([NULL], [2])
---- error: cannot be NULL

SELECT ({'alpha': 1}).alpah
---- error: has no field 'alpah'

SELECT struct_pack(a := 1, A := 2)
---- error: two fields

SELECT list_sum([9223372036854775807, 1])
---- error: overflows LONG

-- STRUCTs come to a common type that has every field of each.
FROM (SELECT {'a': 1, 'b': 2} AS s UNION ALL SELECT {'b': 3, 'c': 4}) ORDER BY s.b
----
{'a': 1, 'b': 2, 'c': NULL}
{'a': NULL, 'b': 3, 'c': 4}

SELECT [{'a': 1}, {'a': 2, 'b': 3}], [{'a': 1}, {'b': 3}], {'a': 1, 'b': NULL} = {'a': 1, 'c': 2}, coalesce(NULL::STRUCT(a INT)[], [{'b': 2}])
----
[{'a': 1, 'b': NULL}, {'a': 2, 'b': 3}] | [{'a': 1, 'b': NULL}, {'a': NULL, 'b': 3}] | false | [{'a': NULL, 'b': 2}]
