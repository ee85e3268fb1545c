package spillway_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/spillway-db/spillway"
)

func Example() {
	engine, err := spillway.Open(spillway.Options{Memory: 256 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	result, err := engine.NewSession().Query(context.Background(),
		"SELECT i % 3 AS bucket, count(*) FROM range(?) t(i) GROUP BY bucket ORDER BY bucket", 1000)
	if err != nil {
		log.Fatal(err)
	}
	defer result.Release()
	for result.Next() {
		batch := result.RecordBatch()
		buckets, counts := batch.Column(0).(*array.Int64), batch.Column(1).(*array.Int64)
		for row := range buckets.Len() {
			fmt.Println(buckets.Value(row), counts.Value(row))
		}
	}
	if err := result.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 334
	// 1 333
	// 2 333
}

func Example_databaseSQL() {
	db, err := sql.Open("spillway", "?memory=256MB&threads=2")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	if _, err := db.Exec("CREATE TABLE sales (shop STRING, total DECIMAL(9,2))"); err != nil {
		log.Fatal(err)
	}
	if _, err := db.Exec("INSERT INTO sales VALUES ($1, $2), ($1, $3)", "O'Hare", "19.99", 5); err != nil {
		log.Fatal(err)
	}
	var total string
	if err := db.QueryRow("SELECT sum(total) FROM sales WHERE shop = ?", "O'Hare").Scan(&total); err != nil {
		log.Fatal(err)
	}
	fmt.Println(total)
	// Output: 24.99
}

func ExampleError() {
	engine, err := spillway.Open(spillway.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	const text = "SELECT totl FROM (SELECT 1 AS total)"
	_, err = engine.NewSession().Exec(context.Background(), text)
	if failure, ok := errors.AsType[*spillway.Error](err); ok && failure.Code == spillway.CodeUnknownColumn {
		fmt.Println("at:", text[failure.Offset:])
	}
	// Output: at: totl FROM (SELECT 1 AS total)
}
