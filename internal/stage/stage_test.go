package stage

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

func newStage(columns ...ddl.Column) *Stage {
	name := sqltext.TableName{Database: "db", Name: "stage"}
	return &Stage{
		Lease: new(lease.Lease), Name: name, Template: name,
		Diff:       migrate.Difference{Declaration: &schema.Declaration{Effect: schema.Replaces}},
		Definition: schema.TableDefinition{Columns: columns, Storage: ddl.ParseStorage("MergeTree ORDER BY id SETTINGS storage_policy = 'encrypted'")},
	}
}

func TestNewSequencedDDLKeepsOnlyWhatTheCommitNeeds(t *testing.T) {
	text := chtype.Of(chtype.String)
	s := newStage(
		ddl.Column{Name: "compressed", Type: text, Codec: "CODEC(ZSTD(9))"},
		ddl.Column{Name: "input", Type: text, DefaultKind: "EPHEMERAL", Default: "''"},
		ddl.Column{Name: "derived", Type: text, DefaultKind: "DEFAULT", Default: "upper(input)"})
	create := s.newSequencedDDL().SQL
	for _, expected := range []string{"DEFAULT upper(input)", ddl.SequenceColumn, "ORDER BY tuple()", "storage_policy = 'encrypted'", ddl.DeduplicationSetting} {
		require.Contains(t, create, expected)
	}
	require.NotContains(t, create, "CODEC")
	require.NotContains(t, create, "EPHEMERAL")
}

func TestNewInsertableDDLCopiesConstraints(t *testing.T) {
	s := newStage(ddl.Column{Name: "id", Type: chtype.Of(chtype.String)})
	statements := s.NewInsertableDDL(s.Name, s.Definition, ddl.Table{DefinitionSQL: "(`id` String, CONSTRAINT named CHECK id != '') ENGINE = MergeTree ORDER BY id"})
	require.Len(t, statements, 2)
	require.Contains(t, statements[0].SQL, "ORDER BY "+ddl.SequenceColumn)
	require.Contains(t, statements[1].SQL, "named CHECK id != ''")
}

func TestPrepareWindowRestoreOnlyForStageThatBecomesLive(t *testing.T) {
	for name, c := range map[string]struct {
		modify   func(*Stage)
		restores bool
	}{
		"Replace":           {func(*Stage) {}, true},
		"same window":       {func(s *Stage) { s.Definition.Storage.Settings[ddl.DeduplicationSetting] = deduplicationWindow }, false},
		"sequenced stage":   {func(s *Stage) { s.Template.Name = "template" }, false},
		"in place":          {func(s *Stage) { s.Diff.InPlace = true }, false},
		"stream append":     {func(s *Stage) { s.Diff.Streamed, s.Diff.Effect = true, schema.Attaches }, false},
		"stream's Truncate": {func(s *Stage) { s.Diff.Streamed, s.Diff.Effect, s.Truncates = true, schema.Attaches, true }, true},
	} {
		s := newStage()
		c.modify(s)
		statements, err := s.prepareWindowRestore(t.Context(), false)
		require.NoError(t, err, name)
		require.Equal(t, c.restores, len(statements) > 0, name)
	}
}
