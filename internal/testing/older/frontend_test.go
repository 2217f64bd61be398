//go:build older

package older

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

type client struct {
	*testing.T
	*Server
}

func startClient(t *testing.T, compatibility string) client {
	t.Helper()
	server, err := Start(t.Context(), compatibility)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return client{t, server}
}

// postQuery returns the response body, or the exception code in brackets.
func (c client) postQuery(params, body string) string {
	values, _ := url.ParseQuery(params)
	response, err := http.Post("http://"+c.addr+"/?"+values.Encode(), "", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	if id := response.Header.Get("X-ClickHouse-Query-Id"); id == "" || values.Has("query_id") && id != values.Get("query_id") {
		return "the wrong query id: " + id
	}
	if response.StatusCode != http.StatusOK {
		return "[" + response.Header.Get("X-ClickHouse-Exception-Code") + "]"
	}
	text, _ := io.ReadAll(response.Body)
	return strings.TrimSuffix(string(text), "\n")
}

func TestFrontendRequests(t *testing.T) {
	c := startClient(t, "")
	const (
		token      = "SELECT value FROM system.settings WHERE name = 'insert_deduplication_token'"
		quotedName = "`FORMAT Native\n`"
		block      = "\x01\x01\x0eFORMAT Native\n\x04Int8"
	)
	for _, step := range [][3]string{
		{"", "SELECT left(version(), 5)", "26.5."},
		{"query_id=it's", "SELECT queryID() FORMAT TSVRaw", "it's"},
		{"default_format=Native", "SELECT 'a' AS x", "\x01\x01\x01x\x06String\x01a"},
		{"query=SELECT 1", "+ 2", "3"},

		{"insert_deduplication_token=a&database=system", token + " AND currentDatabase() = 'system'", "a"},
		{"", "SELECT (" + token + "), currentDatabase()", "\tdefault"},
		{"query_id=q&no_such_setting=1", "SELECT 1", "[115]"},
		{"database=absent", "SELECT 1", "[81]"},
		{"", "1 + 1", "[62]"},
		{"", "SELECT 1; SELECT 2", "[62]"},
		{"", "SELECT ';';", ";"},
		{"max_block_size=1", "SELECT throwIf(number = 3) FROM numbers(5)", "[395]"},
		{"", "SELECT 1 WHERE 0", ""},

		{"", "CREATE TABLE a (" + quotedName + " Int8) ENGINE = MergeTree ORDER BY () SETTINGS non_replicated_deduplication_window = 9", ""},
		{"insert_deduplication_token=1&query=INSERT INTO a FORMAT Native", block + "\x01", ""},
		{"insert_deduplication_token=1&query=INSERT INTO a FORMAT Native", block + "\x02", ""},
		{"insert_deduplication_token=2", "INSERT INTO a (" + quotedName + ") FORMAT Native\n" + block + "\x03", ""},
		{"query=INSERT INTO a FORMAT Native", block, "[33]"},
		{"", "SELECT * FROM a ORDER BY ALL", "1\n3"},

		{"", "CREATE TABLE b CLONE AS a", ""},
		{"", "CREATE TABLE c CLONE AS a", ""},
		{"", "CREATE TABLE d CLONE AS a", ""},
		{"", "DROP TABLE IF EXISTS a, absent, b", ""},
		{"", "DROP TABLE c, d SYNC", ""},
		{"", "SHOW TABLES", ""},
	} {
		require.Equal(t, step[2], c.postQuery(step[0], step[1]), step[:2])
	}
	_, err := chsink.Open(t.Context(), "http://default:wrong@"+c.addr)
	require.ErrorContains(t, err, "516")
}

func TestFrontendCompressedInserts(t *testing.T) {
	db := startClient(t, "").Database("default")
	e := e2e.NewEnv(t, db, "http")
	methods := []string{"lz4", "zstd", "gzip", "deflate", "br"}
	for _, method := range methods {
		table := chsink.Table{Name: "t", Schema: e2e.NewSchema(e2e.RequiredField("v", e2e.String))}
		e.WithSink(e.OpenSink(e2e.WithParams(e.DSN, "compress="+method))).Load(table, `[{"v":"`+strings.Repeat(method, 200_000)+`"}]`)
		e.ExpectRows("SELECT count() FROM t WHERE v = repeat('"+method+"', 200000)", "1")
	}
}

func TestFrontendQueryIDIsExclusive(t *testing.T) {
	c := startClient(t, "")
	first := make(chan string, 1)
	go func() {
		first <- c.postQuery("query_id=q&max_block_size=1", "SELECT sum(sleepEachRow(0.05)) FROM numbers(1200)")
	}()
	require.Eventually(t, func() bool { return c.postQuery("", "SELECT count() FROM system.processes WHERE read_rows > 1") == "1" }, time.Minute, 10*time.Millisecond)
	require.Equal(t, "[216]", c.postQuery("query_id=q", "SELECT 1"))
	require.Equal(t, "1", c.postQuery("query_id=other&replace_running_query=1", "SELECT 1"))
	require.Empty(t, first)
	require.Equal(t, "1", c.postQuery("query_id=q&replace_running_query=1", "SELECT 1"))
	require.Equal(t, "[394]", <-first)
	require.Equal(t, "1", c.postQuery("query_id=q", "SELECT count() FROM system.processes"))
}

func TestRestartKeepsPortDataAndDefaults(t *testing.T) {
	for compatibility, asyncInsert := range map[string]string{"": "true", "25.8": "false"} {
		c := startClient(t, compatibility)
		dsn := c.Database("default").HTTPDSN
		require.Empty(t, c.postQuery("", "CREATE TABLE t ENGINE = MergeTree ORDER BY () AS SELECT 7"))
		require.NoError(t, c.Kill())
		_, err := net.Dial("tcp", c.addr) // a request could take a pooled connection, and fail in another way
		require.ErrorContains(t, err, "connection refused")
		require.NoError(t, c.Restart(t.Context()))
		require.Equal(t, dsn, c.Database("default").HTTPDSN)
		require.Equal(t, "7\t"+asyncInsert, c.postQuery("", "SELECT *, getSetting('async_insert') FROM t"))
	}
}

func TestServerExitsWithParent(t *testing.T) {
	const parentVariable = "OLDER_TEST_PARENT"
	if os.Getenv(parentVariable) != "" {
		_, _ = os.Stdout.WriteString(startClient(t, "").addr)
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	tmp := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVariable+"=1", "TMPDIR="+tmp)
	addr, err := parent.Output()
	require.ErrorContains(t, err, "killed")
	_, err = strconv.Atoi(string(bytes.TrimPrefix(addr, []byte("127.0.0.1:"))))
	require.NoError(t, err)
	require.Eventually(t, func() bool { entries, _ := os.ReadDir(tmp); return len(entries) == 0 }, 30*time.Second, 20*time.Millisecond)
	_, err = net.Dial("tcp", string(addr))
	require.ErrorContains(t, err, "connection refused")
}
