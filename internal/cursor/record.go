// Package cursor prevents a job that resumes from a column's highest value from skipping rows that an interrupted run never stored.
//
// A run that publishes in several statements stores its rows in arbitrary order, so the run first records the cursor in an empty table's comment.
//
// Invariants:
//   - A record exists from before the run's first row can be visible until all of the run's rows are stored.
//   - Only a commit or an operator, and never a sweep, removes the record of a run that may have stored rows.
//   - A reader lists the records after reading the highest value, so the list includes every uncommitted run whose rows were read.
//   - A reader cannot predict whether an active run will commit, so every run of another sink counts as interrupted.
package cursor

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

const formatVersion = 1

// Record holds the positions of a table's cursors before a run. docs/formats.md describes its JSON.
type Record struct {
	Name sqltext.TableName `json:"-"`

	Format     int        `json:"format"`
	Table      string     `json:"table"`
	RunID      string     `json:"run"`
	Idempotent bool       `json:"idempotent"` // loading a row again leaves no duplicate
	Positions  []Position `json:"positions"`
}

// Position is the highest value of a column.
type Position struct {
	Column string `json:"column"`
	Found  bool   `json:"found"`
	Value  []byte `json:"value,omitempty"` // a result of catalog.Value.FormatPortable, which need not be UTF-8
}

// NewPosition returns the position for a result of ReadMaxValue.
func NewPosition(column string, highest *catalog.Value) Position {
	if highest == nil {
		return Position{Column: column}
	}
	return Position{Column: column, Found: true, Value: []byte(highest.FormatPortable())}
}

// NewRecord returns a record without positions for a run's table.
func NewRecord(table sqltext.TableName, runID string, idempotent bool) Record {
	return Record{Name: table.WithName(formatNamePrefix(table.Name) + runID), Format: formatVersion, Table: table.Name, RunID: runID, Idempotent: idempotent}
}

func formatNamePrefix(table string) string {
	hash := sha256.Sum256([]byte(table))
	return fmt.Sprintf("%scursor_%x_", ddl.ReservedPrefix, hash[:8])
}

// FindPosition returns the recorded position of column.
func (r Record) FindPosition(column string) (Position, bool) {
	index := slices.IndexFunc(r.Positions, func(p Position) bool { return p.Column == column })
	if index < 0 {
		return Position{}, false
	}
	return r.Positions[index], true
}

// Store creates or updates the record. supportsReplace is true if the database has CREATE OR REPLACE, for which the server
// also checks the grant that RemoveRecords will need.
func (r Record) Store(ctx context.Context, servers *topology.Topology, supportsReplace bool) error {
	comment, err := json.Marshal(r)
	if err != nil {
		return err
	}
	create := ddl.CreateFromDefinition
	if supportsReplace {
		create = ddl.CreateOrReplace
	}
	request := transport.NewStatement(create(r.Name, "(unused UInt8) ENGINE = Memory COMMENT "+sqltext.QuoteLiteral(string(comment))))
	request.Unobserved = true // the statement contains a row's value
	err = servers.ForEachFirstShardReplica(func(n topology.Node) error { _, err := n.Do(ctx, request); return err })
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return fmt.Errorf("record the cursor, without which a crash could make the next run skip rows; "+
			"grant CREATE TABLE, DROP TABLE ON %s.* and TABLE ENGINE ON Memory: %w", sqltext.QuoteIdent(r.Name.Database), err)
	}
	if err != nil {
		return fmt.Errorf("record the cursor: %w", err)
	}
	return nil
}

// RemoveRecords drops the record tables in names.
func RemoveRecords(ctx context.Context, servers *topology.Topology, names ...sqltext.TableName) error {
	if len(names) == 0 {
		return nil
	}
	if err := servers.ForEachFirstShardReplica(func(n topology.Node) error { return n.Exec(ctx, ddl.DropTables(names...)) }); err != nil {
		return fmt.Errorf("remove the cursor record %s: %w", sqltext.JoinFunc(names, sqltext.TableName.SQL), err)
	}
	return nil
}

// listRecords returns the records of table. entry is the session that read the table's rows.
func listRecords(ctx context.Context, servers *topology.Topology, entry *transport.Session, table string) (records []Record, _ error) {
	err := servers.ForEachFirstShardReplica(func(n topology.Node) error {
		session := n.Session
		if n.Replication.ReplicatesDDL() { // only the entry session's replica is known to have applied all DDL
			session = entry
		}
		tables, err := catalog.ListTables(ctx, session, servers.Database, formatNamePrefix(table))
		for _, recordTable := range tables {
			record := Record{Name: recordTable.Name}
			if json.Unmarshal([]byte(recordTable.Comment), &record) != nil || record.Format != formatVersion || len(record.Positions) == 0 {
				return fmt.Errorf("the cursor record %s has an unknown format; if a later release wrote it, read the cursor with that release", recordTable.Name.SQL())
			}
			if !slices.ContainsFunc(records, func(other Record) bool { return other.Name == record.Name }) {
				records = append(records, record)
			}
		}
		return err
	})
	return records, err
}
