package ddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// Statement is a SQL statement that modifies tables or data.
type Statement struct {
	SQL  string
	Kind Kind
}

// HasMaskedSecret reports whether sql contains the server's placeholder for a secret, which a copied definition would use as the secret.
func HasMaskedSecret(sql string) bool { return strings.Contains(sql, "'[HIDDEN]'") }

// Kind determines a statement's settings and whether it can be retried.
type Kind int

// The kinds.
const (
	KindMetadata     Kind = iota // changes a name, a comment or a setting, and no rows
	KindCreate                   // creates a table from its columns
	KindCreateLike               // creates a table from an existing table's definition
	KindAlterColumns             // changes columns
	KindDrop                     // drops tables or partitions
	KindMask                     // lightweight delete
	KindBackfill                 // materializes a column in the parts that predate it

	// The remaining kinds are not idempotent.
	KindAttach       // adds another table's parts
	KindEditParts    // drops parts, and adds another table's
	KindReplace      // replaces a partition with another table's
	KindRename       // renames or exchanges tables
	KindInsertSelect // stores a query's rows
)

func (k Kind) IsIdempotent() bool { return k < KindAttach }

func CreateDatabase(name string) Statement {
	return Statement{"CREATE DATABASE IF NOT EXISTS " + sqltext.QuoteIdent(name), KindCreate}
}

func CreateTable(t sqltext.TableName, columns Columns, storage Storage) Statement {
	return CreateFromDefinition(t, FormatDefinition(columns, storage, DefinitionExtras{}))
}

// DefinitionExtras are the parts of a table's definition other than Columns and Storage.
type DefinitionExtras struct {
	ColumnClauses map[string]string // the STATISTICS, TTL and SETTINGS clauses of each column, keyed by column name
	Elements      []string          // indexes, constraints and projections
	Comment       string
}

// FormatDefinition returns the text of a CREATE TABLE after the table name.
func FormatDefinition(columns Columns, storage Storage, extras DefinitionExtras) string {
	var elements []string
	for _, column := range columns {
		elements = append(elements, strings.TrimSpace(column.formatDefinition()+" "+extras.ColumnClauses[column.Name]))
	}
	definition := "(" + strings.Join(append(elements, extras.Elements...), ", ") + ") ENGINE = " + storage.String()
	if extras.Comment != "" {
		definition += " COMMENT " + sqltext.QuoteLiteral(extras.Comment)
	}
	return definition
}

func CreateFromDefinition(t sqltext.TableName, definition string) Statement {
	return Statement{"CREATE TABLE IF NOT EXISTS " + t.SQL() + " " + definition, KindCreate}
}

// CreateWithUUID is CreateFromDefinition with an explicit UUID.
func CreateWithUUID(t sqltext.TableName, uuid, definition string) Statement {
	return Statement{CreateFromDefinition(t, "UUID "+sqltext.QuoteLiteral(uuid)+" "+definition).SQL, KindCreateLike}
}

// CreateOrReplace atomically replaces any table named t.
func CreateOrReplace(t sqltext.TableName, definition string) Statement {
	return Statement{"CREATE OR REPLACE TABLE " + t.SQL() + " " + definition, KindCreate}
}

// CreateLike creates t with template's definition. It adds no clause, because older servers would then not copy the engine.
func CreateLike(t, template sqltext.TableName) Statement {
	return Statement{"CREATE TABLE IF NOT EXISTS " + t.SQL() + " AS " + template.SQL(), KindCreateLike}
}

// CreateCopy is CreateLike for a definition that was read earlier.
func CreateCopy(t sqltext.TableName, definition string) Statement {
	return Statement{CreateFromDefinition(t, definition).SQL, KindCreateLike}
}

// CreateLikeWithSetting is CreateLike with one setting overridden, for servers that still copy the engine.
func CreateLikeWithSetting(t, template sqltext.TableName, setting, value string) Statement {
	return Statement{CreateLike(t, template).SQL + " SETTINGS " + setting + " = " + value, KindCreateLike}
}

// SetSetting modifies a table setting, or resets the setting if value is empty.
func SetSetting(t sqltext.TableName, name, value string) Statement {
	if value == "" {
		return newAlter(t, KindMetadata, "RESET SETTING "+name)
	}
	return newAlter(t, KindMetadata, "MODIFY SETTING "+name+" = "+value)
}

// ChangeSettings returns a statement for each desired setting that differs from current.
func ChangeSettings(t sqltext.TableName, current, desired map[string]string) (statements []Statement) {
	for _, name := range slices.Sorted(maps.Keys(desired)) {
		if current[name] != desired[name] {
			statements = append(statements, SetSetting(t, name, desired[name]))
		}
	}
	return statements
}

// AddConstraint adds constraint, which is a name and a clause in the server's format.
func AddConstraint(t sqltext.TableName, constraint string) Statement {
	return newAlter(t, KindMetadata, "ADD CONSTRAINT IF NOT EXISTS "+constraint)
}

// SetComment returns the statement that replaces the comment of t.
func SetComment(t sqltext.TableName, comment string) Statement {
	return newAlter(t, KindMetadata, "MODIFY COMMENT "+sqltext.QuoteLiteral(comment))
}

func newAlter(t sqltext.TableName, kind Kind, commands string) Statement {
	return Statement{"ALTER TABLE " + t.SQL() + " " + commands, kind}
}

// DropTables drops tables in order, ignoring missing tables.
func DropTables(tables ...sqltext.TableName) Statement {
	return Statement{"DROP TABLE IF EXISTS " + sqltext.JoinFunc(tables, sqltext.TableName.SQL), KindDrop}
}

// DropSync waits until t's files are deleted, which DropTables defers for minutes. Older servers hang on a DROP … SYNC of several tables.
func DropSync(t sqltext.TableName) Statement { return Statement{DropTables(t).SQL + " SYNC", KindDrop} }

// RenameTable fails if the table to exists.
func RenameTable(from, to sqltext.TableName) Statement {
	return Statement{"RENAME TABLE " + from.SQL() + " TO " + to.SQL(), KindRename}
}

func ExchangeTables(a, b sqltext.TableName) Statement {
	return Statement{"EXCHANGE TABLES " + a.SQL() + " AND " + b.SQL(), KindRename}
}

// FormatInsert returns the statement that precedes a Native block.
func FormatInsert(t sqltext.TableName, columns []string) string {
	return "INSERT INTO " + t.SQL() + " (" + sqltext.QuoteIdents(columns) + ") FORMAT Native"
}

// InsertSelect inserts the rows of query. The server matches its columns to columns by position, and casts them without a check.
func InsertSelect(t sqltext.TableName, columns []string, query string) Statement {
	return Statement{"INSERT INTO " + t.SQL() + " (" + sqltext.QuoteIdents(columns) + ") " + query, KindInsertSelect}
}

func CreateAsSelect(t sqltext.TableName, storage Storage, query string) Statement {
	return Statement{"CREATE TABLE " + t.SQL() + " ENGINE = " + storage.String() + " AS " + query, KindInsertSelect}
}

// AttachAll hard-links all parts of the table from into the table to.
func AttachAll(to, from sqltext.TableName) Statement {
	return newAlter(to, KindAttach, string(AttachAllFrom(from)))
}

// ReplacePartition atomically replaces the partition id with hard links to the parts of the table from.
func ReplacePartition(to, from sqltext.TableName, id string) Statement {
	return newAlter(to, KindReplace, string(ReplaceFrom(from, id)))
}

// MaskRows removes the rows that match condition with a lightweight delete.
func MaskRows(t sqltext.TableName, condition string) Statement {
	return Statement{"DELETE FROM " + t.SQL() + " WHERE " + condition, KindMask}
}

// PartCommand is an ALTER command that drops or attaches parts.
type PartCommand string

func DropPart(name string) PartCommand { return PartCommand("DROP PART " + sqltext.QuoteLiteral(name)) }

// DropPartition succeeds also if the partition does not exist.
func DropPartition(id string) PartCommand {
	return PartCommand("DROP PARTITION ID " + sqltext.QuoteLiteral(id))
}

// AttachFrom hard-links the parts of the partition id of the table from.
func AttachFrom(from sqltext.TableName, id string) PartCommand {
	return PartCommand("ATTACH PARTITION ID " + sqltext.QuoteLiteral(id) + " FROM " + from.SQL())
}

func AttachAllFrom(from sqltext.TableName) PartCommand {
	return PartCommand("ATTACH PARTITION ALL FROM " + from.SQL())
}

// ReplaceFrom replaces the partition id with hard links to the parts of the table from.
func ReplaceFrom(from sqltext.TableName, id string) PartCommand {
	return PartCommand("REPLACE PARTITION ID " + sqltext.QuoteLiteral(id) + " FROM " + from.SQL())
}

// ChangeParts runs commands in order. It is atomic only for each command.
func ChangeParts(t sqltext.TableName, commands []PartCommand) (statements []Statement) {
	for chunk := range slices.Chunk(commands, 200) {
		statements = append(statements, newAlter(t, KindEditParts, sqltext.JoinFunc(chunk, func(c PartCommand) string { return string(c) })))
	}
	return statements
}

func DropAllPartitions(t sqltext.TableName) Statement {
	return newAlter(t, KindDrop, "DROP PARTITION ALL")
}

// SyncReplica waits until this replica of t has processed its replication queue. kind is LIGHTWEIGHT, PULL or empty.
func SyncReplica(t sqltext.TableName, kind string) Statement {
	return Statement{strings.TrimSpace("SYSTEM SYNC REPLICA " + t.SQL() + " " + kind), KindMetadata}
}

// SyncDatabase waits until this replica has applied the log of a Replicated database.
func SyncDatabase(name string) Statement {
	return Statement{"SYSTEM SYNC DATABASE REPLICA " + sqltext.QuoteIdent(name), KindMetadata}
}

// MergeLimitSetting disables a table's merges if it is 0.
const MergeLimitSetting = "max_bytes_to_merge_at_max_space_in_pool"

// BlockInserts stops t's merges, and makes every insert, including a running insert, fail at its next part.
// table_readonly is insufficient, since the server checks that setting only when an insert starts.
func BlockInserts(t sqltext.TableName) Statement {
	return newAlter(t, KindMetadata, "MODIFY SETTING min_free_disk_ratio_to_perform_insert = 1, "+MergeLimitSetting+" = 0")
}

// MovePartitions moves the partitions ids, one at a time. It is idempotent, because the source table loses them.
func MovePartitions(to, from sqltext.TableName, ids []string) Statement {
	return newAlter(from, KindDrop, sqltext.JoinFunc(ids, func(id string) string {
		return "MOVE PARTITION ID " + sqltext.QuoteLiteral(id) + " TO TABLE " + to.SQL()
	}))
}
