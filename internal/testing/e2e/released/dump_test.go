package released_test

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"testing"
	"uuid"

	"github.com/stretchr/testify/require"

	. "github.com/chsink/chsink/internal/testing/e2e"
)

// dumpTables returns a script that recreates the tables whose names contain one of substrings, with their UUIDs and rows.
func dumpTables(e *Env, substrings ...string) string {
	var statements, views []string
	for _, name := range listTables(e, "") {
		if !slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(name, substring) }) {
			continue
		}
		tableUUID, create, _ := strings.Cut(e.Exec("SELECT uuid, create_table_query FROM system.tables WHERE database = currentDatabase() AND name = '"+name+"' FORMAT TSVRaw"), "\t")
		if strings.HasPrefix(create, "CREATE MATERIALIZED VIEW") { // views are created last, so that the restored rows do not trigger them
			views = append(views, strings.ReplaceAll(create, e.DB.Name+".", ""))
			continue
		}
		create = strings.Replace(create, "."+name+" ", "."+name+" UUID '"+tableUUID+"' ", 1)
		if statements = append(statements, create); strings.Contains(create, "MergeTree") {
			statements = append(statements, dumpRows(e, name)...)
		}
	}
	return formatScript(e, slices.Concat(statements, views))
}

// dumpRows returns an INSERT for each partition, oldest first. A record refers to block numbers, and this order restores the block
// numbers of a table that has one part in each partition.
func dumpRows(e *Env, table string) (inserts []string) {
	partitionIDs := e.Exec("SELECT partition_id FROM system.parts WHERE database = currentDatabase() AND table = '" + table + "' AND active AND rows > 0 " +
		"GROUP BY partition_id ORDER BY min(min_block_number), partition_id")
	for id := range strings.FieldsSeq(partitionIDs) {
		rows := e.Exec("SELECT * FROM " + table + " WHERE _partition_id = '" + id + "' ORDER BY ALL FORMAT Values")
		inserts = append(inserts, "INSERT INTO "+table+" VALUES "+rows)
	}
	return inserts
}

func formatScript(e *Env, statements []string) string {
	return strings.ReplaceAll(strings.Join(statements, "\n")+"\n", e.DB.Name, anyDatabase)
}

func runScript(e *Env, script string) {
	e.Helper()
	e.Exec(strings.Split(strings.TrimSpace(strings.ReplaceAll(script, anyDatabase, e.DB.Name)), "\n")...)
}

const uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var createWithUUIDPattern = regexp.MustCompile(`\.(\w+) UUID '(` + uuidPattern + `)'`)

// newUUIDReplacer maps the UUID of each table in scripts to a new one, since a server accepts a UUID only once.
func newUUIDReplacer(scripts ...string) *strings.Replacer {
	var pairs []string
	for _, match := range createWithUUIDPattern.FindAllStringSubmatch(strings.Join(scripts, "\n"), -1) {
		pairs = append(pairs, match[2], uuid.New().String())
	}
	return strings.NewReplacer(pairs...)
}

var (
	temporaryName = regexp.MustCompile(`(__chsink_(?:owner|stage|lock)_)[0-9a-f]{22}([0-9a-f]{8})\b`)
	// formatStatement matches the statements that consist of a stored format: markers, locks, journals, the history's
	// definition, Distributed tables and tokens.
	formatStatement = regexp.MustCompile(`^(CREATE TABLE \S+\.|INSERT INTO )__chsink_(owner|lock|stream)_|^CREATE TABLE \S+\.runs |^CREATE TABLE \S+\.[a-z].* ENGINE = Distributed|insert_deduplication_token`)
	// volatileText varies between runs, and may be absent: a table's UUID clause, and the heartbeat of formats 1 and 2.
	volatileText = regexp.MustCompile(` UUID '` + uuidPattern + `'| COMMENT 'chsink-[^']+'`)
	// volatileValue is a random id, a query id's counter, a block size that depends on the server, or a time.
	// A time must keep its number of digits, and so its unit.
	volatileValue = regexp.MustCompile(`[A-Z2-7]{26}|"[0-9a-f]{16}"|chsink-[0-9a-f]{16}-\d+|("step":)\d+|("(?:checked_at|now)":)\d{16}\b|("at":|COMMENT ')\d{10}\b`)
	anyUUID       = regexp.MustCompile(uuidPattern)
)

// extractFormats returns the statements of a dump that every release must agree on, without the values that vary between runs.
// They include the rows of each stage that a record names, because another release may have to publish them.
func extractFormats(t *testing.T, script string) (statements []string) {
	var stagePrefixes []string
	for _, match := range createWithUUIDPattern.FindAllStringSubmatch(script, -1) {
		if strings.Contains(script, `"stage":"`+match[2]+`"`) {
			stagePrefixes = append(stagePrefixes, "INSERT INTO "+match[1]+" ")
		}
	}
	for line := range strings.SplitSeq(strings.TrimSpace(script), "\n") {
		for _, name := range temporaryName.FindAllStringSubmatch(line, -1) {
			require.Equal(t, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(strings.TrimSuffix(name[0], name[2])))), name[2], "the checksum of %s", name[0])
		}
		if formatStatement.MatchString(line) || slices.ContainsFunc(stagePrefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
			line = volatileText.ReplaceAllString(temporaryName.ReplaceAllString(line, "$1…"), "")
			statements = append(statements, numberUUIDs(volatileValue.ReplaceAllString(line, "$1$2$3…")))
		}
	}
	require.NotEmpty(t, statements)
	slices.Sort(statements)
	return statements
}

// numberUUIDs replaces each UUID in text by the index of its first occurrence, so that equal UUIDs stay equal.
func numberUUIDs(text string) string {
	all := anyUUID.FindAllString(text, -1)
	return anyUUID.ReplaceAllStringFunc(text, func(match string) string { return fmt.Sprint("uuid", slices.Index(all, match)) })
}
