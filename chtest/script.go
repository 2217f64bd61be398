package chtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// Exec runs the semicolon-separated statements of script in order, and stops at the first error. The error has the statement's
// number, line and first characters, and the server's message. If a quote or comment is not closed, no statement runs.
//
// A script is one session, which starts with this database current: SET, USE and temporary tables last until its end.
// The data of an INSERT … FORMAT ends at an empty line, or at a semicolon that is outside a string (JSON formats)
// or at the end of a line (other formats).
func (d *Database) Exec(ctx context.Context, script string) error {
	_, err := d.runScript(ctx, script, nil)
	return err
}

// runScript returns the response to the last statement, which is also sent with lastParams.
func (d *Database) runScript(ctx context.Context, script string, lastParams url.Values) (result queryResponse, _ error) {
	statements, err := splitScript(script)
	if err == nil && len(statements) == 0 && lastParams != nil {
		err = errors.New("there is no statement")
	}
	if err != nil {
		return result, fmt.Errorf("chtest: %w", err)
	}
	params := d.buildDatabaseParams()
	if len(statements) > 1 {
		if params, err = d.openSession(ctx); err != nil {
			return result, fmt.Errorf("chtest: open a session: %w", err)
		}
		defer d.closeSession(ctx, params.Get("session_id"))
	}
	for i, statement := range statements {
		if i == len(statements)-1 {
			maps.Copy(params, lastParams)
		}
		if result, err = d.postQuery(ctx, statement.sql, params); err != nil {
			return result, fmt.Errorf("chtest: statement %d, on line %d (%s): %w", i+1, statement.startLine, truncateSQL(statement.sql), err)
		}
	}
	return result, nil
}

// openSession returns the request parameters for a new session. They omit the database, which would override a USE.
func (d *Database) openSession(ctx context.Context) (url.Values, error) {
	firstStatement, params := "SELECT 1", url.Values{"session_id": {rand.Text()}}
	if d.Name != "" {
		firstStatement = "USE " + sqltext.QuoteIdent(d.Name)
	}
	_, err := d.postQuery(ctx, firstStatement, params)
	params.Set("session_check", "1") // another server at the same address must fail instead of starting a new session
	return params, err
}

// closeSession drops the session's temporary tables. If the request fails, the session expires after a minute.
func (d *Database) closeSession(ctx context.Context, id string) {
	_, _ = d.postQuery(ctx, "SELECT 1", url.Values{"session_id": {id}, "close_session": {"1"}})
}

func truncateSQL(sql string) string {
	const maxLength = 60
	text := []rune(strings.Join(strings.Fields(sql), " "))
	if len(text) > maxLength {
		return string(text[:maxLength]) + "…"
	}
	return string(text)
}
