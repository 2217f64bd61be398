package traces_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// request is a statement as it was sent to a server.
type request struct {
	host, sql string
	runID     string
	settings  []string // name=value, in order of name
	session   string   // describes the use of an HTTP session; empty if there is none
	fault     fault
	heading   string // if not empty, the entry is a comment in the trace and no request
}

const newSession = " new session"

// recorder is an HTTP transport that logs each request, and can inject faults.
type recorder struct {
	next http.RoundTripper
	log  *requestLog
}

type requestLog struct {
	mu      sync.Mutex
	entries []request
	// injectFault, if not nil, is called under mu for each request.
	injectFault func(request) fault
}

// fault is a network failure that the recorder simulates. Its value is shown in the trace.
type fault string

const (
	noFault     fault = ""
	loseRequest fault = " request lost"
	loseReply   fault = " reply lost"
)

// nonSettingParams are the URL parameters that are not settings.
var nonSettingParams = []string{"query", "query_id", "default_format", "wait_end_of_query", "database", "session_id", "session_check"}

func (r recorder) RoundTrip(httpRequest *http.Request) (*http.Response, error) {
	params := httpRequest.URL.Query()
	entry := request{host: httpRequest.URL.Host, sql: params.Get("query")}
	entry.runID, _, _ = strings.Cut(strings.TrimPrefix(params.Get("query_id"), "chsink-"), "-")
	if params.Has("session_check") {
		entry.session = " pinned"
	} else if params.Has("session_id") {
		entry.session = newSession
	}
	if entry.sql == "" {
		body, err := io.ReadAll(httpRequest.Body)
		if err != nil {
			return nil, err
		}
		entry.sql, httpRequest.Body = string(body), io.NopCloser(bytes.NewReader(body))
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(nonSettingParams, name) {
			entry.settings = append(entry.settings, name+"="+queryIDPattern.ReplaceAllString(params.Get(name), "<id>"))
		}
	}
	r.log.mu.Lock()
	if r.log.injectFault != nil {
		entry.fault = r.log.injectFault(entry)
	}
	r.log.entries = append(r.log.entries, entry)
	r.log.mu.Unlock()
	if entry.fault == loseRequest {
		return nil, errors.Join(io.ErrUnexpectedEOF, httpRequest.Body.Close())
	}
	response, err := r.next.RoundTrip(httpRequest)
	// The server frees a query id only after its reply. The sink's retry would make the trace depend on that race.
	for err == nil && response.Header.Get("X-ClickHouse-Exception-Code") == "216" && !params.Has("query") {
		_ = response.Body.Close()
		httpRequest = httpRequest.Clone(httpRequest.Context())
		httpRequest.Body = io.NopCloser(strings.NewReader(entry.sql))
		response, err = r.next.RoundTrip(httpRequest)
	}
	if err != nil || entry.fault == noFault {
		return response, err
	}
	_, _ = io.Copy(io.Discard, response.Body)
	return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
}

// addEntries appends entries to the log.
func (r *requestLog) addEntries(entries ...request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, entries...)
}

func (r *requestLog) setFaultInjector(injectFault func(request) fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.injectFault = injectFault
}

// takeAll removes and returns the logged requests.
func (r *requestLog) takeAll() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := r.entries
	r.entries = nil
	return list
}

var (
	queryIDPattern     = regexp.MustCompile(`chsink-[0-9a-f]{16}-\w+`)
	tempTablePattern   = regexp.MustCompile(`__chsink_(owner|stage|lock)_[0-9a-f]{30}`)
	uuidPattern        = regexp.MustCompile(`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)
	tableNamePattern   = regexp.MustCompile(`'(t|t_local|u|v|copy|journal|stage\d+)'`)
	systemTablePattern = regexp.MustCompile(`system\.\w+`)
	queryPattern       = regexp.MustCompile(`^/\*[\w ]+\*/ (SELECT|<read) `)
)

// normalizations replace text that varies between test runs, or is too long to display.
var normalizations = []struct {
	text        *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`toInt64\(\d{16}\)`), "toInt64(<now>)"},
	{regexp.MustCompile(`(system.settings WHERE name IN )\(.*\)`), "$1(…)"},
	{regexp.MustCompile(`__chsink_stream_[0-9a-f]{32}`), "journal"},
	{regexp.MustCompile(`__chsink_stage_[0-9a-f]{16}\b`), "<stages of a run>"},
	{regexp.MustCompile(`__chsink_retained_\w+`), "retained"},
	{regexp.MustCompile(`__chsink_fence_\w+`), "fence"},
	{regexp.MustCompile(`(now\(\)\) > |"log":)\d+`), "${1}<number>"},
	{regexp.MustCompile(`(COMMENT|alive) '\d{10}`), "$1 '<now>"},
	{regexp.MustCompile(`\b\d{16}\b`), "<now>"},
	{regexp.MustCompile(`"[0-9a-f]{16}"`), `"<run>"`},
	{regexp.MustCompile(`[A-Z2-7]{26}\b`), "<random>"},
}

// script formats traces as SQL with comments. It lists each set of settings, and each long query of the system tables, once at the end.
type script struct {
	text             strings.Builder
	reads            []string
	settings         []string
	hostsAreReplicas bool // the hosts are the replicas of one shard
	hasConcurrentRun bool // the last run to start is concurrent with the other runs
}

// addTrace appends the requests, grouped by shard because shards run concurrently. It replaces random names by stable names.
func (s *script) addTrace(title string, list []request, database string, hosts []string) {
	fmt.Fprintf(&s.text, "-- ======== %s\n", title)
	names := map[string]string{}
	kind := "replica"
	if !s.hostsAreReplicas {
		kind = "shard"
		slices.SortStableFunc(list, func(a, b request) int { return cmp.Compare(slices.Index(hosts, a.host), slices.Index(hosts, b.host)) })
	}
	overlapFrom := len(list)
	if s.hasConcurrentRun {
		list = slices.DeleteFunc(list, func(r request) bool { return r.session == newSession }) // either run may need another session first
		list, overlapFrom = moveNewestRunLast(list)
	}
	var lines, uuids []string
	numberUUID := func(id string) string {
		if !slices.Contains(uuids, id) {
			uuids = append(uuids, id)
		}
		return fmt.Sprintf("<uuid%d>", 1+slices.Index(uuids, id))
	}
	for i, r := range list {
		if r.heading != "" {
			lines = append(lines, "-- "+r.heading)
			continue
		}
		if i == overlapFrom {
			lines = append(lines, "-- beside that commit, the next one is prepared; the closing drops its tables")
		}
		if len(hosts) > 1 && (i == 0 || list[i-1].host != r.host) {
			lines = append(lines, fmt.Sprintf("-- on %s %d", kind, 1+slices.Index(hosts, r.host)))
		}
		sql := tempTablePattern.ReplaceAllStringFunc(r.sql, func(name string) string {
			if kind := tempTablePattern.FindStringSubmatch(name)[1]; names[name] == "" {
				names[name] = kind + strconv.Itoa(len(names))
			}
			return names[name]
		})
		sql = strings.NewReplacer("`"+database+"`.", "", database, "db", "`", "", "\n", " ").Replace(queryIDPattern.ReplaceAllString(sql, "<id>"))
		sql = uuidPattern.ReplaceAllStringFunc(sql, numberUUID)
		for _, normalization := range normalizations {
			sql = normalization.text.ReplaceAllString(sql, normalization.replacement)
		}
		lines = append(lines, fmt.Sprintf("/* %s%s%s */ %s;", s.labelSettings(uuidPattern.ReplaceAllStringFunc(strings.Join(r.settings, " "), numberUUID)), r.session, r.fault, s.abbreviateQuery(sql)))
	}
	if s.hostsAreReplicas {
		lines = collapseRepeats(lines)
	}
	s.text.WriteString(strings.Join(lines, "\n") + "\n\n")
}

// moveNewestRunLast moves the requests of the last run to start to the end, and returns the index of the first moved request.
func moveNewestRunLast(list []request) (_ []request, from int) {
	var runs []string
	for _, r := range list {
		if !slices.Contains(runs, r.runID) {
			runs = append(runs, r.runID)
		}
	}
	var others, newest []request
	for _, r := range list {
		if r.runID == runs[len(runs)-1] {
			newest = append(newest, r)
		} else {
			others = append(others, r)
		}
	}
	return append(others, newest...), len(others)
}

// collapseRepeats removes the consecutive repeats of a query, or of a pair of queries, whose number depends on timing.
// It keeps other repeated statements.
func collapseRepeats(lines []string) (collapsed []string) {
	for len(lines) > 0 {
		keptCount, end := 1, 1
		for size := 1; size <= 2 && end == 1 && size < len(lines) && queryPattern.MatchString(lines[size-1]); size++ {
			for next := size; next+size <= len(lines) && slices.Equal(lines[:size], lines[next:next+size]); next += size {
				keptCount, end = size, next+size
			}
		}
		collapsed = append(collapsed, lines[:keptCount]...)
		lines = lines[end:]
	}
	return collapsed
}

func (s *script) abbreviateQuery(sql string) string {
	if !strings.HasPrefix(sql, "SELECT ") || !systemTablePattern.MatchString(sql) || len(sql) < 180 {
		return sql
	}
	template := tableNamePattern.ReplaceAllString(sql, "?")
	if !slices.Contains(s.reads, template) {
		s.reads = append(s.reads, template)
	}
	tables := append(systemTablePattern.FindAllString(sql, -1), tableNamePattern.FindAllString(sql, -1)...)
	return fmt.Sprintf("<read %d: %s>", 1+slices.Index(s.reads, template), strings.Join(slices.Compact(slices.Sorted(slices.Values(tables))), " "))
}

func (s *script) labelSettings(set string) string {
	if !slices.Contains(s.settings, set) {
		s.settings = append(s.settings, set)
	}
	return formatLabel(slices.Index(s.settings, set))
}

// formatLabel returns A to Z, and then AA, BB and so on.
func formatLabel(i int) string { return strings.Repeat(string(rune('A'+i%26)), 1+i/26) }

func (s *script) String() string {
	text := s.text.String() + "-- ======== reads\n"
	for i, read := range s.reads {
		text += fmt.Sprintf("-- %d: %s\n", 1+i, read)
	}
	text += "\n-- ======== settings\n"
	for i, set := range s.settings {
		text += fmt.Sprintf("-- %s: %s\n", formatLabel(i), set)
	}
	return text
}
