// Package released_test opens what each release stored, from testdata/stored. docs/formats.md describes the formats.
// The tests use only the public API and the stored names, so they hold across any change of the internal packages.
package released_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	fixtureRoot = "../../../../testdata/stored" // one directory per release; one statement per line in each file
	anyDatabase = "{database}"
	userToken   = "orders.parquet#3"
)

var orderSchema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int64))

// newTable sets SingleWriter, with which a rewrite is published as the releases published it.
func newTable(name string, mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: name, Schema: orderSchema, PrimaryKey: []string{"id"}, Mode: mode, SingleWriter: true}
}

// release is the path of a release's fixture directory.
type release string

// forEachRelease runs test on one protocol, for every release that has all of requiredFiles.
func forEachRelease(t *testing.T, test func(e *Env, r release), requiredFiles ...string) {
	t.Parallel()
	for _, r := range listReleases(t, requiredFiles...) {
		t.Run(filepath.Base(string(r)), func(t *testing.T) { RunOnOneProtocol(t, func(e *Env) { test(e, r) }) })
	}
}

// listReleases lists the releases that have all of requiredFiles. It fails the test if there is none.
func listReleases(t *testing.T, requiredFiles ...string) (found []release) {
	directories, err := os.ReadDir(fixtureRoot)
	require.NoError(t, err)
	for _, directory := range directories {
		r := release(filepath.Join(fixtureRoot, directory.Name()))
		if !slices.ContainsFunc(requiredFiles, func(file string) bool { return !r.hasFixture(file) }) {
			found = append(found, r)
		}
	}
	require.NotEmpty(t, found, "no release has the fixtures %q; record them as docs/developing.md describes", requiredFiles)
	return found
}

// hasFixture reports whether the release has the fixture file.
func (r release) hasFixture(file string) bool {
	_, err := os.Stat(filepath.Join(string(r), file))
	return err == nil
}

func (r release) readFixture(t testing.TB, file string) string {
	text, err := os.ReadFile(filepath.Join(string(r), file))
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

func (r release) restoreFixture(e *Env, file string) {
	e.Helper()
	text := r.readFixture(e, file)
	runScript(e, newUUIDReplacer(text).Replace(text))
}

// listTables returns the names of the tables that start with prefix.
func listTables(e *Env, prefix string) []string {
	return strings.Fields(e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '" + prefix + "') ORDER BY name"))
}

// startCommit calls Commit in a goroutine.
func startCommit(e *Env) <-chan error {
	done := make(chan error, 1)
	go func() { _, err := e.Sink.Commit(e.Context()); done <- err }()
	return done
}

var (
	startOneShardCluster = sync.OnceValues(func() (*chtest.Cluster, error) { return chtest.NewCluster(context.Background(), 1, chtest.Config{}) })
	startTwoShardCluster = sync.OnceValues(func() (*chtest.Cluster, error) { return chtest.NewCluster(context.Background(), 2, chtest.Config{}) })
)

// newShardEnvs creates a database on a cluster, and returns an Env for each shard.
func newShardEnvs(t *testing.T, start func() (*chtest.Cluster, error), protocol string) (envs []*Env) {
	cluster, err := start()
	require.NoError(t, err)
	name := "db_" + strings.ToLower(rand.Text()[:8])
	for _, shard := range cluster.Shards {
		_, err := shard.Database("default").Query(t.Context(), "CREATE DATABASE "+name)
		require.NoError(t, err)
		envs = append(envs, NewEnv(t, shard.Database(name), protocol, chsink.WithCluster(cluster.Name)))
	}
	return envs
}

// A deployment creates an empty database, and returns an Env for each shard and the options that a sink needs there.
type deployment func(t *testing.T, protocol string) (shards []*Env, opts []chsink.Option)

func deploySingleServer(t *testing.T, protocol string) ([]*Env, []chsink.Option) {
	return []*Env{NewEnv(t, chtest.Start(t), protocol)}, nil
}

func deployTwoShards(t *testing.T, protocol string) ([]*Env, []chsink.Option) {
	cluster, err := startTwoShardCluster()
	require.NoError(t, err)
	return newShardEnvs(t, startTwoShardCluster, protocol), []chsink.Option{chsink.WithCluster(cluster.Name)}
}

// deployReplicas keeps deduplication tokens for a century, so that a fixture's tokens never expire.
func deployReplicas(t *testing.T, protocol string) ([]*Env, []chsink.Option) {
	return []*Env{startReplicas(t, protocol, 100*365*24*time.Hour)}, nil
}
