package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The JSON names are a stored format, so a position that an earlier build wrote must round-trip unchanged.
func TestParsePositionStoredFormat(t *testing.T) {
	const stored = `0/1A {"Copier":"c","Timeline":1,"Tables":{"t":{"Copied":2,"CopyID":"i","OID":3,"File":4,"Member":5,"Identity":"d","Key":6,"Unlogged":"{7}",` +
		`"Columns":[{"Name":"id","OID":23,"Modifier":-1,"Type":"integer","Version":"8","NotNull":true,"Key":true,"Backfilled":true}],"Dependencies":["x"]}}}`
	lsn, metadata, err := parsePosition(stored)
	require.NoError(t, err)
	c := copier{id: metadata.CopierID, timeline: metadata.Timeline, writtenLSN: lsn, replicatedTables: []*replicatedTable{{name: "t", tableState: metadata.Tables["t"]}}}
	require.Equal(t, stored, c.formatPosition())
}
