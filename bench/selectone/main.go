// Selectone prints DuckDB's answer to `select 1`, on as many threads as its argument says.
// It is the peer of the startup suite.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "github.com/duckdb/duckdb-go/v2"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: selectone THREADS")
	}
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&threads="+os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var answer int
	if err := db.QueryRowContext(context.Background(), "select 1").Scan(&answer); err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
}
