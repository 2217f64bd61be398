package transport

import (
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
)

func TestIsTransientMemoryLimits(t *testing.T) {
	for message, transient := range map[string]bool{
		"Query memory limit exceeded: would use 10.04 MiB":   false,
		"User memory limit exceeded: would use 10.04 MiB":    true,
		"(total) memory limit exceeded: would use 10.04 GiB": true,
	} {
		err := &requestError{delivered: true, err: wrapLimitError(Request{}, &clickhouse.Exception{Code: 241, Message: message})}
		require.Equal(t, transient, IsTransient(err), message)
		require.True(t, MayHaveRun(err), message)
		require.False(t, IsInvalidStatement(err), message)
	}
}

func TestIsTransientReplicaAndStorageErrors(t *testing.T) {
	for _, c := range []struct {
		code                               int32
		message                            string
		hasUserSQL                         bool
		isTransient, failsOver, mayHaveRun bool
	}{
		{code: 164, message: "Replica is not active right now", isTransient: true, failsOver: true},
		{code: 164, message: "Cannot execute query in readonly mode"},
		{code: 529, isTransient: true, failsOver: true},
		{code: 244, isTransient: true, failsOver: true, mayHaveRun: true},
		{code: 733, isTransient: true, mayHaveRun: true},
		{code: 499, isTransient: true, mayHaveRun: true},
		{code: 499, hasUserSQL: true, mayHaveRun: true},
		{code: 1001, message: "std::ios_base::failure: unspecified iostream_category error", isTransient: true, mayHaveRun: true},
		{code: 1001, message: "std::out_of_range"},
	} {
		err := &requestError{delivered: true, hasUserSQL: c.hasUserSQL, err: &clickhouse.Exception{Code: c.code, Message: c.message}}
		require.Equal(t, []bool{c.isTransient, c.failsOver, c.mayHaveRun}, []bool{IsTransient(err), ShouldFailOver(err), MayHaveRun(err)}, "%+v", c)
	}
}
