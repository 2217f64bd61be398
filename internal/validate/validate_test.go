package validate

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
)

// The test server cannot create replicated or shared tables, so these definitions imitate the output of servers that can.
func TestCheckUpsertTableReplicatedAndSharedEngines(t *testing.T) {
	key, args := []string{"a", "c,d"}, []string{"v v", "del"}
	for _, engine := range []string{
		"SharedReplacingMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}', `v v`, del)",
		"ReplicatedReplacingMergeTree('/t, x', 'r1', `v v`, del)",
		"ReplacingMergeTree(`v v`, del)",
	} {
		storage := ddl.ParseStorage(engine + " ORDER BY (`c,d`, a) SETTINGS index_granularity = 8192")
		require.Empty(t, CheckUpsertTable(nil, storage, key, args, false), engine)
		require.Len(t, CheckUpsertTable(nil, storage, key[:1], args[:1], false), 2, engine)
		require.Len(t, CheckEngine(storage, ddl.MergeTree), 1, engine)
	}
	require.Empty(t, CheckEngine(ddl.ParseStorage("SharedMergeTree('/p', '{replica}') ORDER BY a"), ddl.MergeTree))
}

func TestCheckSortingKeyExpressions(t *testing.T) {
	columns := ddl.Columns{
		{Name: "hash", DefaultKind: "MATERIALIZED", Default: "cityHash64(id)"}, {Name: "bucket", DefaultKind: "MATERIALIZED", Default: "hash % 8"},
		{Name: "defaulted", DefaultKind: "DEFAULT", Default: "id"}, {Name: "at", DefaultKind: "MATERIALIZED", Default: "now()"},
		{Name: "owner", DefaultKind: "MATERIALIZED", Default: "dictGet('d', 'owner', id)"},
		{Name: "user_name", DefaultKind: "MATERIALIZED", Default: "user()"}, {Name: "shuffled", DefaultKind: "MATERIALIZED", Default: "arrayShuffle(range(id))"},
	}
	for orderBy, expected := range map[string][2]bool{ // equivalent to id, and contains id
		"(id, intHash32(id))": {true, true}, "(id % 8 DESC, id DESC)": {true, true}, "(bucket, id)": {true, true},
		"(id, site)": {false, true}, "(id, cityHash64(id, site))": {false, true}, "(id, defaulted)": {false, true}, "(id, at)": {false, true}, "(id, owner)": {false, true},
		"(id, user_name)": {false, true}, "(id, shuffled)": {false, true}, "(id, `2024`)": {false, true}, "(id, id * pi() + 2024)": {true, true},
		"intHash32(id)": {}, "hash": {}, "tuple()": {},
	} {
		s, key := ddl.ParseStorage("ReplacingMergeTree ORDER BY "+orderBy), []string{"id"}
		require.Equal(t, expected, [2]bool{CheckSortingKeyEquivalent(columns, s, key) == nil, CheckSortingKeyContains(s, key) == nil}, orderBy)
	}
}

func TestHasServerVersionDefaults(t *testing.T) {
	columns := ddl.Columns{{Name: "at", Default: "now64()"}, {Name: "random", Default: "rand64()"}, {Name: "plain"}, {Name: "no", Default: "0"}, {Name: "yes", Default: "1"}}
	columns = append(columns, ddl.Column{Name: "hash", Default: "cityHash64(field)"}, ddl.Column{Name: "from_random", Default: "random + 1"}, ddl.Column{Name: "then", Default: "toUInt32(at)"})
	for args, expected := range map[string]bool{
		"at": true, "at, no": true, "then": true,
		"at, yes": false, "at, field": false, "random": false, "from_random": false, "hash": false, "plain": false, "field": false,
	} {
		require.Equal(t, expected, HasServerVersion(columns, ddl.ParseStorage("ReplacingMergeTree("+args+") ORDER BY id")), args)
	}
}
