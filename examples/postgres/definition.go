package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// tableDefinition is the catalog entry of a PostgreSQL table. Its JSON names are stored in the stream's position and beside the cursor.
type tableDefinition struct {
	OID                 uint32
	FileNode            uint32 `json:"File"`   // changes when the table is rewritten
	PublicationEntryOID uint32 `json:"Member"` // 0 if the table is not in the publication
	ReplicaIdentity     string `json:"Identity"`
	PrimaryKeyOID       uint32 `json:"Key"`      // changes if the constraint is recreated; without the constraint, a key can have duplicates
	UnloggedColumns     string `json:"Unlogged"` // numbers of the dropped and generated columns, which the WAL omits
	Columns             []column
	// Dependencies are the versions of the other catalog rows that affect the copy's values, sorted.
	Dependencies []string

	hasChildren, hasDeferrableKey, hasVirtualColumn bool
}

const tableQuery = `SELECT c.oid, relfilenode, relreplident::text,
	coalesce((SELECT r.oid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = c.oid AND pubname = $2), 0),
	coalesce((SELECT oid FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'), 0),
	ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = c.oid AND (attisdropped OR ` + unloggedColumnCondition + `) ORDER BY attnum)::text,
	ARRAY(` + dependenciesQuery + `),
	relkind <> 'r' OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
	EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND condeferrable)
FROM pg_class c WHERE c.oid = $1::text::regclass`

// dependenciesQuery lists what can change the rows of table c without a change in the WAL or in a column's type: the enum
// labels and composite types that its columns use at any depth, its generation expressions, and the publication's options.
const dependenciesQuery = `WITH RECURSIVE used (type_oid) AS (
		SELECT atttypid FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
		UNION SELECT inner_oid FROM used, LATERAL (
			SELECT refobjid FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = type_oid AND refclassid = classid
			UNION ALL SELECT atttypid FROM pg_type t JOIN pg_attribute ON attrelid = typrelid WHERE t.oid = type_oid AND attnum > 0
		) AS inner_types (inner_oid))
	SELECT format('label %s %s', oid, e.xmin) FROM pg_enum e JOIN used ON enumtypid = type_oid
	UNION ALL SELECT format('composite %s %s', oid, ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped ORDER BY 1))
		FROM pg_type JOIN used ON oid = type_oid WHERE typrelid <> 0
	UNION ALL SELECT format('expression %s', oid) FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
		WHERE adrelid = c.oid AND attgenerated <> ''
	UNION ALL SELECT format('publication %s', xmin) FROM pg_publication WHERE pubname = $2`

// unsupportedTableError reports a table whose definition prevents copying.
type unsupportedTableError struct{ table, reason string }

func (e unsupportedTableError) Error() string { return quoteIdentifier(e.table) + " " + e.reason }

// readDefinition reads the definition of table name. The caller must hold a snapshot or a table lock, so that the two
// catalog queries are consistent. publication may be empty.
func readDefinition(ctx context.Context, pg *pgx.Conn, name, publication string) (d tableDefinition, err error) {
	d.Columns, err = readColumns(ctx, pg, name)
	if err != nil {
		return d, err
	}
	err = pg.QueryRow(ctx, tableQuery, quoteIdentifier(name), publication).
		Scan(&d.OID, &d.FileNode, &d.ReplicaIdentity, &d.PublicationEntryOID, &d.PrimaryKeyOID, &d.UnloggedColumns, &d.Dependencies, &d.hasChildren, &d.hasDeferrableKey)
	if err != nil {
		return d, fmt.Errorf("read the definition of %s: %w", quoteIdentifier(name), err)
	}
	if d.PrimaryKeyOID == 0 {
		return d, unsupportedTableError{name, "has no primary key, which is required to match changed rows; add a primary key"}
	}
	slices.Sort(d.Dependencies)
	d.hasVirtualColumn = slices.ContainsFunc(d.Columns, func(c column) bool { return c.Virtual })
	return d, nil
}

// isCompatibleWith reports whether the rows that were copied under the earlier definition are still valid under d: the only
// difference may be new columns that are NULL in the old rows. PostgreSQL fills old rows with a default either through the
// catalog (Backfilled) or by a table rewrite.
func (d tableDefinition) isCompatibleWith(earlier tableDefinition) bool {
	n := len(earlier.Columns)
	if d.OID != earlier.OID || d.PublicationEntryOID != earlier.PublicationEntryOID || d.ReplicaIdentity != earlier.ReplicaIdentity ||
		d.PrimaryKeyOID != earlier.PrimaryKeyOID || d.UnloggedColumns != earlier.UnloggedColumns || len(d.Columns) < n {
		return false
	}
	for _, dependency := range earlier.Dependencies { // a new dependency, such as another enum label, changes no row
		if _, found := slices.BinarySearch(d.Dependencies, dependency); !found {
			return false
		}
	}
	rewritten := d.FileNode != earlier.FileNode || d.hasChildren // a child has its own file
	isSameColumn := func(a, b column) bool {
		// ALTER COLUMN … USING can change the values and keep the type. VACUUM FULL and TRUNCATE do not change Version.
		return a.Name == b.Name && a.Type == b.Type && a.IsKey == b.IsKey && (!rewritten || a.Version == b.Version)
	}
	isBackfilled := func(c column) bool { return c.Backfilled || rewritten }
	return slices.EqualFunc(d.Columns[:n], earlier.Columns, isSameColumn) && !slices.ContainsFunc(d.Columns[n:], isBackfilled)
}
