package chtest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/chsink/chsink/chtest"
)

func ExampleNewServer() {
	ctx := context.Background()
	server, err := chtest.NewServer(ctx, chtest.Config{TimeZone: "Asia/Kolkata"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Close() }()

	fmt.Println(server.Database("default").Query(ctx, "SELECT toDateTime(0)"))
	// Output: 1970-01-01 05:30:00 <nil>
}
