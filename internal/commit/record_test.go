package commit

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// listJSONMembers returns the names of the JSON members of t and of the types nested in t.
func listJSONMembers(t reflect.Type) (members []string) {
	switch t.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer:
		return listJSONMembers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			member, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous {
				members = append(members, listJSONMembers(field.Type)...)
			} else if field.IsExported() && member != "-" {
				members = append(append(members, cmp.Or(member, field.Name)), listJSONMembers(field.Type)...)
			}
		}
	}
	return members
}

func TestRecordMembersHaveFixtures(t *testing.T) {
	paths, err := filepath.Glob("../../testdata/stored/*/pending_*.shard1.sql")
	require.NoError(t, err)
	var fixtures []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		fixtures = append(fixtures, text...)
	}
	for _, member := range listJSONMembers(reflect.TypeFor[tableRecord]()) {
		require.True(t, strings.Contains(string(fixtures), `"`+member+`":`), "no fixture has the member %q; record a scenario as docs/developing.md describes", member)
	}
}
