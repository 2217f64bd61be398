package report_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/report"
)

func TestSummarizeErrorShowsOnlyAllowListedText(t *testing.T) {
	exception := &clickhouse.Exception{Code: 60, Name: "hunter2", Message: "hunter2"}
	refused := &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	for expected, err := range map[string]error{
		"[redacted]":                 errors.New("hunter2"),
		`table "t": schema mismatch`: report.WrapTableError("t", report.Problems{"hunter2"}.Err(report.ErrSchemaMismatch)),
		"outcome unknown: server code 60 (UNKNOWN_TABLE)": fmt.Errorf("%w: hunter2: %w", report.ErrOutcomeUnknown, exception),
		"context canceled: [redacted]":                    errors.Join(context.Canceled, errors.New("hunter2"), errors.New("hunter3")),
		"network dial: " + syscall.ECONNREFUSED.Error():   fmt.Errorf("hunter2: %w", refused),
		"row 3: [redacted]":                               report.Annotate(errors.New("hunter2"), "row %d", 3),
	} {
		require.Equal(t, expected, report.SummarizeError(err))
	}
}

func TestWarningSummaryRedactsArguments(t *testing.T) {
	w := report.Warnf(report.WarnLateInsert, "mail", "%q of %s in %s, %d times: %v", "mail", report.Public("t"), "hunter2", 3, fmt.Errorf("hunter2: %w", report.ErrConflict))
	require.Equal(t, `"mail" of t in hunter2, 3 times: hunter2: conflict with another writer`, w.Message)
	require.Equal(t, `"mail" of t in [redacted], 3 times: conflict with another writer`, w.Summary())
	require.Equal(t, report.WarnLateInsert, report.Warning{Code: report.WarnLateInsert, Message: "hunter2"}.Summary())
}

func TestRedactStatement(t *testing.T) {
	for sql, expected := range map[string]string{
		"ALTER TABLE `d`.`t` REPLACE PARTITION ID '4711' FROM `d`.`s`":       "ALTER TABLE `d`.`t` REPLACE PARTITION ID ? FROM `d`.`s`",
		"DELETE FROM `t` WHERE id = 4711":                                    "DELETE FROM `t` [redacted]",
		"CREATE VIEW `v` AS SELECT * FROM url(\"hunter2\")":                  "CREATE VIEW `v` AS [redacted]",
		"CREATE FUNCTION `f` AS (`a`) -> ('hunter2')":                        "CREATE FUNCTION `f` AS (`a`) [redacted]",
		"CREATE TABLE t (a Int8 DEFAULT 0x7f, b String DEFAULT $$hunter2$$)": "CREATE TABLE t (a Int8 DEFAULT ?, b String DEFAULT [redacted]",
		"CREATE TABLE t (b String DEFAULT ‘ hunter2 ’)":                      "CREATE TABLE t (b String DEFAULT [redacted]",
		"CREATE VIEW v AS SELECT 1 -- it's hunter2":                          "CREATE VIEW v AS [redacted]",
	} {
		require.Equal(t, expected, report.RedactStatement(sql))
	}
}

func TestRedactPasswordsOfTableFunctions(t *testing.T) {
	for _, call := range []string{
		"url('http://me:hunter2@host/x')", "url('http://me:hunter2/hunter2@x@host')", "url('http://host?a=1&api_key=hunter2')",
		"url('http://host', headers('Authorization' = 'Bearer hunter2', 'X' = 'hunter2b'))",
		"s3('http://host', 'id', 'hunter2', 'CSV')", "s3Cluster('c', 'http://host', 'id', 'hunter2', 'hunter2b', 'CSV')", "s3(named, secret_access_key = 'hunter2')",
		"mysql('host', 'db', 't', 'me', 'hun\\'ter2')", "postgresql('host', 'db', 't', 'me', $x$hunter2$x$)", "mysql(named, password = concat('hun', 'ter2'))",
		"remote('host', db.t, 'me', 'hunter2')", "remoteSecure('host', db, t, 'me', \"hunter2\")", "odbc('DSN=x;Pwd=hunter2', 't')",
		"azureBlobStorage('AccountName=me;AccountKey=hunter2==', 'c', 'p')", "azureBlobStorage('http://host', 'c', 'p', 'me', 'hunter2')",
	} {
		sql := "SELECT 'kept' FROM " + call
		message := report.RedactPasswords("In scope "+sql, report.FindPasswords(sql))
		require.NotContains(t, message, "ter2", call)
		require.Contains(t, message, "SELECT 'kept' FROM", call)
		require.True(t, report.MayHavePassword(sql), call)
	}
}

func TestRedactPasswordsKeepsOtherText(t *testing.T) {
	require.Equal(t, "a power of '[redacted]' at http://host:81/a@b: [redacted]",
		report.RedactPasswords("a power of 'pow' at http://host:81/a@b: hunt", []string{"pow", "hunter2", ""}))
	require.Empty(t, report.FindPasswords("SELECT f(1, 2, 3, 4, 'x')) FROM s3('http://host', 'id', 'CSV',) WHERE [(a = 'b')]"))
	require.False(t, report.MayHavePassword("SELECT lower('x"))
}
