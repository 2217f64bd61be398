package faults_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// The grants of docs/grants.md. Each user also has the grants of all earlier users.
var grants = []struct{ user, grants string }{
	{"writer", "SELECT, INSERT ON d.*"},
	{"creator", "CREATE TABLE, ALTER TABLE ON d.*; TABLE ENGINE ON MergeTree; TABLE ENGINE ON ReplacingMergeTree"},
	{"swapper", "DROP TABLE ON d.*; TABLE ENGINE ON Memory"},
	{"attacher", "SELECT ON system.parts; SELECT ON system.mutations"},
	{"rewriter", "SELECT ON system.processes; SELECT ON system.detached_parts"},
}

func formatUsersXML() string {
	var users, queries strings.Builder
	for _, g := range grants {
		for grant := range strings.SplitSeq(g.grants, "; ") {
			queries.WriteString("<query>GRANT " + grant + "</query>")
		}
		users.WriteString("<" + g.user + "><password>pw</password><profile>default</profile><grants>" + queries.String() + "</grants></" + g.user + ">")
	}
	return users.String()
}

func openAsUser(e *Env, user string) *Env {
	dsn, err := url.Parse(e.DSN)
	require.NoError(e, err)
	dsn.User = url.UserPassword(user, "pw")
	return e.WithSink(e.OpenSink(dsn.String()))
}

func (s scenario) findMinimalUser() string {
	_, replaces := s.mode.(chsink.Replace)
	switch {
	case s.direct && !s.isNewTable:
		return "writer"
	case s.direct:
		return "creator"
	case replaces || s.fullRefresh:
		return "swapper"
	case s.isSingleWriter, s.mode == chsink.Append{Atomic: true}:
		return "attacher"
	}
	return "rewriter"
}

func TestLoadWithDocumentedGrants(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	db := newServer(t, chtest.Config{Users: formatUsersXML()}).Database("d")
	for i, s := range scenarios {
		if s.multiPartition && !*soak {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			r := &scenarioRunner{scenario: s, Env: NewEnv(t, db, Protocols[i%2])}
			r.Load(newTable(nil))
			r.Exec("DROP TABLE IF EXISTS t, original")
			r.createOriginal()
			r.resetTables()
			defer r.Exec("DROP TABLE IF EXISTS t")
			before := r.readRows()
			if minimalIndex := slices.IndexFunc(grants, func(g struct{ user, grants string }) bool { return g.user == s.findMinimalUser() }); minimalIndex > 0 {
				e := openAsUser(r.Env, grants[minimalIndex-1].user)
				_, err := r.writeBatches(e)
				if err == nil {
					err = requireCommitError(e)
				}
				requireCode(e, err, 497)
				_ = e.Sink.Abort(e.Context()) // the user may lack the grant to drop temporary tables
				require.Equal(e, before, r.readRows())
				r.resetTables()
			}
			require.Empty(t, openAsUser(r.Env, s.findMinimalUser()).Load(s.newTable(), s.formatBatches()...).Warnings)
			require.NotEqual(t, before, r.readRows())
			require.Empty(t, listTempTables(r.Env, ""))
		})
	}
	t.Run("stream", func(t *testing.T) {
		e := openAsUser(NewEnv(t, db, SelectProtocols(t)[0]), "attacher")
		stream, err := e.Sink.Stream(e.Context(), "s", newTable(nil))
		require.NoError(t, err)
		require.NoError(t, stream.Write(e.Context(), "t", e.NewBatch(itemSchema, formatRow(1, 1))))
		result, err := stream.Commit(e.Context(), "1")
		require.NoError(t, err)
		require.Empty(t, result.Tables[0].Warnings)
		e.ExpectRows(selectAllQuery, "1|1")
	})
}
