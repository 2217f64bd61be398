package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// These checks need a server and run before any DDL. Each check sends a query only if the declaration uses the checked feature.

const codeBadArguments = 36

// checkGrants verifies that the user may read the system tables that the commit will.
func checkGrants(ctx context.Context, s *transport.Session, r Request, live sqltext.TableName) error {
	if r.Unmanaged || !r.IsStaged() || !r.KeepsStoredRows() && !r.InPlace {
		return nil
	}
	return s.RunParallel(func() error { _, err := catalog.ReadPartsSnapshot(ctx, s, live); return err }, func() error {
		if r.Effect != schema.Rewrites || !r.KeepsStoredRows() || r.SingleWriter {
			return nil
		}
		return CheckGuardGrants(ctx, s)
	})
}

// CheckGuardGrants verifies that the user may read the system tables that a rewrite needs unless it has SingleWriter.
func CheckGuardGrants(ctx context.Context, s *transport.Session) error {
	err := catalog.CheckSystemTablesReadable(ctx, s, "processes", "detached_parts")
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return fmt.Errorf("to keep what other clients write, this mode needs SELECT on system.processes and system.detached_parts; "+
			"grant both, or set Table.SingleWriter if no other client uses the table: %w", err)
	}
	return err
}

// normalizeDeclaredStorage returns d.Storage as the server formats it, or an error if the server cannot parse the SQL in Layout or Columns.
func normalizeDeclaredStorage(ctx context.Context, s *transport.Session, d *schema.Declaration) (ddl.Storage, error) {
	hasUserSQL := d.Layout.Engine+d.DeclaredStorage.OrderBy+d.DeclaredStorage.PartitionBy+d.DeclaredStorage.TTL != "" ||
		slices.ContainsFunc(d.Fields, func(f schema.Field) bool { return f.Default+f.Codec != "" })
	if !hasUserSQL || d.Unmanaged {
		return d.Storage, nil
	}
	return normalizeStorage(ctx, s, d, d.Storage)
}

func normalizeStorage(ctx context.Context, s *transport.Session, d *schema.Declaration, storage ddl.Storage) (ddl.Storage, error) {
	normalized, err := catalog.NormalizeStorage(ctx, s, d.NewColumns(), storage)
	if transport.GetErrorCode(err) == transport.CodeSyntaxError {
		err = fmt.Errorf("%w: the server cannot parse Layout or Columns: %w", report.ErrInvalidTable, err)
	}
	return normalized, err
}

// checkTypeSupport returns an error if the profile locks the settings that a JSON column needs, or a column in added has an unknown time zone.
func checkTypeSupport(ctx context.Context, s *transport.Session, d *schema.Declaration, existing, added ddl.Columns) error {
	columns := slices.Concat(existing, added)
	if slices.ContainsFunc(columns, func(c ddl.Column) bool { return c.Type.Contains(chtype.JSON) && d.Schema.HasField(c.Name) }) {
		if err := s.Conn.Server().CheckProfile(transport.ParsesJSON); err != nil {
			return err
		}
	}
	validZones := map[string]bool{"UTC": true}
	for _, column := range slices.Concat(added, d.ListDynamicValueTypes(columns)) {
		for _, zone := range column.Type.ListZones() {
			if validZones[zone] {
				continue
			}
			_, err := s.Do(ctx, transport.NewQuery(transport.SystemQuery, "SELECT toString(toDateTime(0, "+sqltext.QuoteLiteral(zone)+"))"))
			if transport.GetErrorCode(err) == codeBadArguments {
				return fmt.Errorf("%w: field %q has the zone %q, which the server does not know; use an IANA name such as Europe/Paris or an offset "+
					"such as +01:00, or declare a type with a known zone in Columns", report.ErrInvalidTable, column.Name, zone)
			} else if err != nil {
				return err
			}
			validZones[zone] = true
		}
	}
	return nil
}

// checkShardingKeyType returns an error unless the server resolves key to a non-Nullable integer.
func checkShardingKeyType(ctx context.Context, s *transport.Session, d *schema.Declaration, key string) error {
	columns := sqltext.JoinFunc(d.NewColumns(), func(c ddl.Column) string {
		return "defaultValueOfTypeName(" + c.Type.FormatLiteral() + ") AS " + sqltext.QuoteIdent(c.Name)
	})
	resultColumns, err := catalog.DescribeQuery(ctx, s, transport.NewQuery(transport.SystemQuery, "DESCRIBE TABLE (SELECT "+key+" FROM (SELECT "+columns+"))"))
	if transport.IsInvalidStatement(err) {
		return fmt.Errorf("%w: the server cannot evaluate Layout.ShardBy: %w", report.ErrInvalidTable, err)
	}
	for _, column := range resultColumns {
		if t, _ := chtype.Parse(column.Type); t.IsNullable() || !schema.IsInteger(t.Base()) {
			return fmt.Errorf("%w: Layout.ShardBy is %s, and must be an integer that is never NULL; wrap it in cityHash64(…)", report.ErrInvalidTable, column.Type)
		}
	}
	return err
}

// parseChecks verifies the syntax of d.Checks. It does not resolve identifiers, because the run may still add columns and tables.
func parseChecks(ctx context.Context, s *transport.Session, d *schema.Declaration) error {
	for _, check := range d.Checks {
		request := transport.NewQuery(transport.SystemQuery, "SELECT left(formatQuery("+sqltext.QuoteLiteral("SELECT 1 FROM "+sqltext.FormatSubquery(check.Query))+"), 0)")
		if _, err := s.Do(ctx, request); transport.GetErrorCode(err) == transport.CodeSyntaxError {
			return fmt.Errorf("%w: check %q must be one SELECT, without FORMAT: %w", report.ErrInvalidTable, check.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
