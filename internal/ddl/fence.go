package ddl

import (
	"fmt"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// FencePrefix starts the name of a constraint that makes inserts into some partitions of a live table fail until a deadline.
const FencePrefix = ReservedPrefix + "fence_"

// AddFence returns the statement that adds the fence name, for the partitions ids, until the Unix time deadline.
func AddFence(t Table, name string, ids []string, deadline int64) Statement {
	check := fmt.Sprintf("toUnixTimestamp(now()) > %d", deadline)
	if t.Storage.IsPartitioned() { // the id is NULL for a key with a NULL, and such a row is fenced too
		check += fmt.Sprintf(" OR ifNull(NOT has([%s], partitionID(%s)), 0)", sqltext.QuoteLiterals(ids), strings.Join(sqltext.SplitList(t.Storage.PartitionBy), ", "))
	}
	return AddConstraint(t.Name, name+" CHECK "+check)
}

// DropConstraints returns the statement that drops the constraints names, if there are any.
func DropConstraints(t sqltext.TableName, names []string) []Statement {
	if len(names) == 0 {
		return nil
	}
	return []Statement{newAlter(t, KindMetadata, sqltext.JoinFunc(names, func(name string) string { return "DROP CONSTRAINT IF EXISTS " + name }))}
}

// WithoutFences moves t's fences from DefinitionSQL to Fences, so that no copy inherits them, and no commit sees them as a change.
func (t Table) WithoutFences() Table {
	if !strings.Contains(t.DefinitionSQL, FencePrefix) {
		return t
	}
	for _, element := range t.ListElements() {
		if tokens, _ := sqltext.Tokenize(element); len(tokens) > 1 && tokens[0].Is("CONSTRAINT") && strings.HasPrefix(tokens[1].Text, FencePrefix) {
			t.Fences, t.DefinitionSQL = append(t.Fences, tokens[1].Text), strings.Replace(t.DefinitionSQL, ", "+element, "", 1)
		}
	}
	return t
}

// ConstrainValues returns the statement that makes an insert fail if a row matches predicate, until the Unix time deadline.
// It replaces the constraint name, which a dead process may have left.
func ConstrainValues(t sqltext.TableName, name, predicate string, deadline int64) Statement {
	return newAlter(t, KindMetadata, fmt.Sprintf("DROP CONSTRAINT IF EXISTS %[1]s, ADD CONSTRAINT %[1]s CHECK toUnixTimestamp(now()) > %[2]d OR NOT ifNull(%[3]s, 0)", name, deadline, predicate))
}
