package guard

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// The texts are a stored format, and use every member.
func TestParseRecordKeepsAllMembers(t *testing.T) {
	const common = `{"live":"a","candidate":"b","baseline":"c","before":{"all":{"first_block":1,"version":2,"rows":3}},"mutation":"mutation_4.txt","indirect":true,`
	for _, text := range []string{
		common + `"exchange":{"definition":"d","renames":[{"from":"x","to":"y"}],"versions":{"all":5},"mutation":"mutation_6.txt"}}`,
		common + `"replacement":{"blocks":{"all":7},"mutation":"0000000001","log":9}}`,
		common + `"partitions":{"cluster":"main","shard":1,"ids":["1","2"],"append":true,"stored_at":1798538400000000}}`,
	} {
		record, err := ParseRecord(json.RawMessage(text))
		require.NoError(t, err)
		stored, err := json.Marshal(record)
		require.NoError(t, err)
		require.JSONEq(t, text, string(stored))
	}
}

func TestParseRecordRejectsLaterFormat(t *testing.T) {
	for _, text := range []string{`{"exchange":{},"later":1}`, `{"live":"a"}`} {
		_, err := ParseRecord(json.RawMessage(text))
		require.ErrorContains(t, err, "a later release")
	}
}

func TestHashDefinitionIgnoresOnlyBlockingSettings(t *testing.T) {
	const definition = "(id Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192"
	hash := HashDefinition(definition)
	require.Equal(t, hash, HashDefinition(definition+", min_free_disk_ratio_to_perform_insert = 1, max_bytes_to_merge_at_max_space_in_pool = 0"))
	require.NotEqual(t, hash, HashDefinition(definition+", ttl_only_drop_parts = 1"))
}
