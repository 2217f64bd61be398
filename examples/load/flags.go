package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/chsink/chsink"
)

const usage = `Usage: load [flags] [FILE...]

Loads CSV, JSON, Parquet and Arrow IPC files into ClickHouse, in one run. The file - is CSV or JSON on standard input.
Without a file it loads sample rows.
`

type options struct {
	dsn            string
	table          chsink.Table // the declaration from the flags; Schema is nil, and Name is empty unless -table is set
	cluster        string
	planOnly       bool
	columnFlags    map[string]string // unparsed types of the -column flags, by column name
	valuePolicies  valuePolicies
	rejectsPath    string
	textFormat     string // csv or json; if empty, the format is detected from the file name and the first bytes
	jsonSampleRows int
	csvDialect     csvDialect
	filePaths      []string
	sampleRowCount int
}

func parseFlags(args []string, help io.Writer) (options, error) {
	opts := options{table: chsink.Table{Columns: map[string]chsink.Column{}}, columnFlags: map[string]string{}}
	flags := flag.NewFlagSet("load", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&opts.dsn, "dsn", "", "the server, as clickhouse://user:password@host:9000/database (default: a temporary server)")
	flags.StringVar(&opts.table.Name, "table", "", "one table for all files (default: one table per file, named after the file)")
	flags.IntVar(&opts.sampleRowCount, "rows", 1_000_000, "number of sample rows to generate if there is no file argument")
	mode := flags.String("mode", "append", "one of "+strings.Join(chsink.Modes(), ", ")+
		"; arguments follow, as in merge,version=updated_at,keep=a,b or window,column=day,start=2026-09-01,end=2026-09-02")
	flags.Func("key", "the primary key's `columns`, separated by commas", func(list string) error {
		opts.table.PrimaryKey = append(opts.table.PrimaryKey, splitList(list)...)
		return nil
	})
	flags.Func("column", "a column's `name:Type`, as in price:Decimal(9,2); repeatable (default: for CSV and JSON the live table's type)", opts.setColumn)
	flags.StringVar(&opts.cluster, "cluster", "", "shard the tables over this cluster of system.clusters")
	flags.BoolVar(&opts.planOnly, "plan", false, "print the statements and warnings that would prepare each table, and change nothing")
	flags.TextVar(&opts.table.OnSchemaChange, "on-schema-change", chsink.AddColumns,
		"the `policy` for differences between the input and the table: add_columns, widen_columns, sync_columns, fail_on_change or ignore_changes")
	flags.BoolVar(&opts.table.SingleWriter, "single-writer", false, "state that no other client writes or alters the table, which makes a rewrite cheaper")
	flags.BoolVar(&opts.table.AllowPerPartitionCommit, "allow-per-partition-commit", false, "on replicas in an Atomic database, accept a commit that shows partition by partition")
	flags.BoolVar(&opts.table.BypassViews, "bypass-views", false, "accept that the table's materialized views do not see the change, in a mode other than append and upsert")
	flags.BoolVar(&opts.table.Layout.DropUndeclared, "drop-undeclared", false, "with -mode replace, drop the table's keys, TTL, indexes and settings instead of keeping them")
	flags.StringVar(&opts.rejectsPath, "rejects", "", "write bad rows to this new `file`, as JSON lines, and load the other rows (default: a bad row stops the load)")
	flags.Func("format", "the `format` of text input, csv or json (default: detected from the file name or the first bytes)", func(text string) error {
		opts.textFormat = strings.ToLower(text)
		if opts.textFormat != "csv" && opts.textFormat != "json" {
			return errors.New("expected csv or json; Parquet and Arrow files are detected from their content")
		}
		return nil
	})
	flags.IntVar(&opts.jsonSampleRows, "sample", 10_000, "JSON: the number of `rows` from which the keys and their types are inferred")
	opts.valuePolicies.addFlags(flags)
	opts.csvDialect.addFlags(flags)
	if err := flags.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			printLine(help, usage)
			flags.SetOutput(help)
			flags.PrintDefaults()
		}
		return opts, err
	}

	opts.filePaths = flags.Args()
	if len(opts.filePaths) == 0 && isFileArgumentMissing(flags) {
		return opts, errors.New("no input file: pass a file name, - for standard input, or -rows for sample rows")
	}
	for i, file := range opts.filePaths {
		if file == stdinPath && slices.Contains(opts.filePaths[:i], file) {
			return opts, errors.New("- is specified twice, and standard input can be read only once")
		}
		if file != stdinPath && strings.HasPrefix(file, "-") && !slices.Contains(args[:len(args)-len(opts.filePaths)], "--") {
			name, _, _ := strings.Cut(file, "=") // the value may hold a password
			return opts, fmt.Errorf("%s appears among the file names: flags go before the files", name)
		}
		if strings.Contains(file, "://") {
			return opts, errors.New("a URL appears among the file names: files must be local, and the server goes after -dsn")
		}
	}
	if opts.sampleRowCount < 0 {
		return opts, errors.New("-rows must not be negative")
	}
	if opts.jsonSampleRows < 1 {
		return opts, errors.New("-sample must be at least 1")
	}
	if err := setMode(&opts.table, *mode); err != nil {
		return opts, fmt.Errorf("-mode: %w", err)
	}
	return opts, nil
}

// isFileArgumentMissing reports whether -table is set, -rows is not, and standard input is redirected. The user then probably
// omitted the file argument, and sample rows must not be written to that table.
func isFileArgumentMissing(flags *flag.FlagSet) bool {
	isSet := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { isSet[f.Name] = true })
	info, err := os.Stdin.Stat()
	return !isSet["rows"] && isSet["table"] && err == nil && info.Mode()&os.ModeCharDevice == 0
}

// setColumn parses the -column flag in text. It splits at the first colon that is followed by a valid type, because both
// names and types can contain colons.
func (o *options) setColumn(text string) error {
	err := errors.New("expected name:Type")
	for i, r := range text {
		if r != ':' {
			continue
		}
		name, typeText := strings.TrimSpace(text[:i]), text[i+1:]
		if err = validateType(typeText); err != nil {
			continue
		}
		if _, repeated := o.columnFlags[name]; repeated {
			return fmt.Errorf("%q is specified twice", name)
		}
		o.columnFlags[name], o.table.Columns[name] = typeText, chsink.Column{Type: typeText}
		return nil
	}
	return err
}

func (d *csvDialect) addFlags(flags *flag.FlagSet) {
	errorUnless := func(ok bool, hint string) error {
		if ok {
			return nil
		}
		return errors.New(hint)
	}
	flags.Func("separator", "CSV: the `character` between fields, or tab (default: whichever of , ; | and tab splits the header)", func(text string) error {
		if text == "tab" || text == `\t` {
			text = "\t"
		}
		d.separator, _ = utf8.DecodeRuneInString(text)
		return errorUnless(text == string(d.separator) && !strings.ContainsAny(text, "\"\r\n"), "expected one character other than a quote, or tab")
	})
	d.skipLines = -1
	flags.Func("skip", "CSV: the number of `lines` before the header, or before the first row with -header", func(text string) (err error) {
		d.skipLines, err = strconv.Atoi(text)
		return errorUnless(err == nil && d.skipLines >= 0, "expected a non-negative number of lines")
	})
	flags.Func("header", "CSV: the `names` of the columns, separated by commas, for input without a header", func(text string) error {
		d.headerNames = splitList(text)
		return errorUnless(!slices.Contains(d.headerNames, ""), "a name is empty")
	})
	flags.Func("encoding", "CSV: the encoding's `name`, such as windows-1252 or shift_jis (default: UTF-8, or the encoding of a BOM)", func(text string) (err error) {
		d.encoding, err = htmlindex.Get(text)
		return errorUnless(err == nil, "expected a name such as windows-1252, iso-8859-2, shift_jis or utf-16le")
	})
	flags.Func("dates", "CSV: the `format` of dates that do not start with the year: dmy, mdy, or a Go layout such as '1/2/06 3:04 PM'", func(text string) error {
		d.dateLayout = text
		return errorUnless(isValidDateLayout(text), "expected dmy, mdy, or a Go layout (2 January 2006 15:04:05 -0700 in the file's format) without a time zone name")
	})
	flags.Func("decimal", "CSV: the decimal `mark`: point for 1,234.5 or comma for 1.234,5 (default: a point, and no groups)", func(text string) error {
		d.decimalMark = text
		return errorUnless(numberFormats[text].pattern != nil, "expected point or comma")
	})
	flags.Func("null", "CSV: a `text` that means NULL, such as NA; repeatable", func(text string) error {
		d.nullTexts = append(d.nullTexts, text)
		return nil
	})
}

func setMode(table *chsink.Table, text string) error {
	name, args, err := splitMode(text)
	if err != nil {
		return err
	}
	// The columns that a mode relies on cannot be Nullable, but files mark nearly every field as nullable.
	for _, arg := range []string{"version", "deleted", "column", "updated_at", "updatedat", "observed_at", "observedat"} {
		if name := args[arg]; name != "" {
			table.Columns[name] = chsink.Column{Type: table.Columns[name].Type, NotNull: true}
		}
	}
	table.Mode, err = chsink.ParseMode(name, args)
	return err
}

// splitMode parses text of the form "name,key=value,key=value". A part without "=" is appended to the value of the preceding key.
func splitMode(text string) (name string, args map[string]string, err error) {
	parts := splitList(text)
	args = map[string]string{}
	lastKey := ""
	for _, part := range parts[1:] {
		key, value, isPair := strings.Cut(part, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		_, repeated := args[key]
		switch {
		case isPair && repeated:
			return "", nil, fmt.Errorf("%s is specified twice", key)
		case isPair:
			args[key], lastKey = strings.TrimSpace(value), key
		case lastKey != "":
			args[lastKey] += "," + part
		default:
			return "", nil, fmt.Errorf("%q has no value: write arguments as in upsert,version=updated_at", part)
		}
	}
	return parts[0], args, nil
}

func splitList(list string) []string {
	parts := strings.Split(list, ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}
