package main

import (
	"context"
	"log"
	"os"
)

func Example() {
	if err := runJob(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// == load
	// orders: 3 inserted, 0 updated, 0 deleted
	// 1	a-17	1200
	// 2	b-42	560
	// 3	a-17	990
	//
	// == merge a bad export
	// table "orders": check failed: "amounts are positive" returned 1 row: {"id":2,"cents":-650}; the table is not published; fix the rows or the check, and run it again; 3 of the run's 3 accepted rows are not known to be stored
	// 1	a-17	1200
	// 2	b-42	560
	// 3	a-17	990
	//
	// == merge the corrected export
	// orders: 1 inserted, 1 updated, 1 deleted
	// 1	a-17	1200
	// 2	b-42	650
	// 4	a-17	300
	//
	// == derive
	// totals: 2 inserted, 0 updated, 0 deleted
	// a-17	1500
	// b-42	650
	//
	// == backfill history
	// plans: 3 inserted, 0 updated, 0 deleted
	// a-17	free	2026-03-01	2026-03-02
	// a-17	team	2026-03-02	\N
	// b-42	free	2026-03-01	2026-03-03
	//
	// == delete
	// orders: 0 inserted, 0 updated, 1 deleted
	// 1	a-17	1200
	// 4	a-17	300
}
