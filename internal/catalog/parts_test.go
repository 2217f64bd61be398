package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
)

func TestPartsSnapshotChangedPartitions(t *testing.T) {
	before := PartsSnapshot{Partitions: map[string]Partition{"same": {Version: 1, RowCount: 2}, "shrunk": {Version: 2, RowCount: 2}, "grown": {Version: 3}, "dropped": {Version: 4}}}
	now := PartsSnapshot{Partitions: map[string]Partition{"same": {Version: 1, RowCount: 2}, "shrunk": {Version: 2, RowCount: 1}, "grown": {Version: 5}, "new": {Version: 6}}}
	require.Equal(t, []string{"dropped", "grown", "new", "shrunk"}, before.ListChangedPartitions(now, true))
	require.Equal(t, []string{"dropped", "grown", "new"}, before.ListChangedPartitions(now, false))
}

func TestPartsSnapshotPatchedPartitions(t *testing.T) {
	c := PartsSnapshot{Partitions: map[string]Partition{
		"-5-2026": {RowCount: 1, MinDataVersion: 1}, "patch-9834be--5-2026": {RowCount: 9, MaxDataVersion: 3},
		"7": {RowCount: 2, MinDataVersion: 5}, "patch-9834be-7": {RowCount: 9, MaxDataVersion: 4},
	}}
	require.Equal(t, []string{"-5-2026"}, c.ListPatchedPartitions())
	require.EqualValues(t, 3, c.CountRows())
}

func TestTrimCreatePrefix(t *testing.T) {
	for _, prefix := range []string{"CREATE TABLE d.t ", "CREATE TABLE `d.e`.`t (` ", `CREATE TABLE "d"."t" UUID '8c49' `} {
		table := ddl.Table{DefinitionSQL: trimCreatePrefix(prefix + "(`a` Int8, INDEX i a TYPE minmax) ENGINE = Memory")}
		require.Equal(t, []string{"`a` Int8", "INDEX i a TYPE minmax"}, table.ListElements(), prefix)
	}
}
