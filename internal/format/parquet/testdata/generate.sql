-- Run in this folder with DuckDB to make the files beside it. Each holds the same rows.
CREATE TABLE t AS SELECT
  i::INT AS id,
  CASE WHEN i % 7 > 0 THEN i * 1000003 END AS big,
  (i / 8)::DOUBLE AS real,
  CASE WHEN i % 5 > 0 THEN 'value number ' || i END AS text,
  'tag' || i % 3 AS tag,
  i % 3 = 0 AS flag,
  (4294967295 - i)::UINTEGER AS u32,
  (18446744073709551615 - i)::UBIGINT AS u64,
  (i - 100.25)::DECIMAL(9, 2) AS d9,
  (i - 100.25)::DECIMAL(30, 2) AS d30,
  ('00112233-4455-6677-8899-aabbccdd' || lpad(i::VARCHAR, 4, '0'))::UUID AS uuid,
  (TIMESTAMP '1969-12-31 23:59:00' + to_seconds(i))::TIMESTAMP_MS AS millis,
  (TIMESTAMP '1969-12-31 23:59:00' + to_seconds(i))::TIMESTAMP_NS AS nanos,
  to_months(2) + to_days(3) + to_milliseconds(i) AS span,
  CASE WHEN i % 4 > 0 THEN [{'k': i, 'v': MAP {'a': [i, NULL]}}, NULL] END AS nested
FROM range(200) r(i);
COPY t TO 'none.parquet' (COMPRESSION uncompressed, PARQUET_VERSION v1);
COPY t TO 'none-v2.parquet' (COMPRESSION uncompressed, PARQUET_VERSION v2);
COPY t TO 'snappy.parquet' (COMPRESSION snappy, PARQUET_VERSION v1);
COPY t TO 'zstd.parquet' (COMPRESSION zstd, PARQUET_VERSION v2);
COPY t TO 'gzip.parquet' (COMPRESSION gzip, PARQUET_VERSION v1);
COPY t TO 'brotli.parquet' (COMPRESSION brotli, PARQUET_VERSION v2);
COPY t TO 'lz4.parquet' (COMPRESSION lz4_raw, PARQUET_VERSION v1);
