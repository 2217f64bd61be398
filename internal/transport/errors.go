package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/ddl"
)

// The server's error codes that the sink acts on.
const (
	CodeUnsupportedMethod    = 1
	codeNoSuchColumn         = 10
	codeColumnMissing        = 16
	codeReadAfterEOF         = 32
	CodeBadArguments         = 36
	codeUnknownIdentifier    = 47
	CodeNotImplemented       = 48
	CodeTypeMismatch         = 53
	CodeTableExists          = 57
	CodeUnknownTable         = 60
	CodeSyntaxError          = 62
	CodeUnknownDatabase      = 81
	CodeUnknownSetting       = 115
	CodeIncompatibleColumns  = 122
	CodeTimeout              = 159
	codeReadOnly             = 164
	CodeQueryRunning         = 216
	codeTableDropped         = 218
	codeNoKeeper             = 225
	CodeNotEnoughSpace       = 243
	CodeTooManyParts         = 252
	CodeTooLargeToDrop       = 359
	codeNoSession            = 372
	codeSessionBusy          = 373
	codeCannotGetCreateQuery = 390 // of the table that CREATE TABLE … AS names
	codeCancelled            = 394
	codeThrowIf              = 395
	codeSettingLocked        = 452
	CodeAccessDenied         = 497
	codeCannotAssignAlter    = 517
)

// transientBeforeWriteCodes are transient errors that the server raises before it stores anything.
var transientBeforeWriteCodes = []int{
	202, // TOO_MANY_SIMULTANEOUS_QUERIES
	203, // NO_FREE_CONNECTION
	CodeTooManyParts,
	codeSessionBusy,
	384, // PART_IS_TEMPORARILY_LOCKED
	473, // DEADLOCK_AVOIDED
	529, // NOT_A_LEADER: the replica is far behind its database's log
	667, // NOT_INITIALIZED
	741, // TABLE_UUID_MISMATCH: the table was exchanged while the statement began
	745, // SERVER_OVERLOADED
}

// interruptedCodes are transient errors that can occur in the middle of a statement. Some codes also appear in statementLimits.
var interruptedCodes = []int{
	3, // UNEXPECTED_END_OF_FILE
	codeReadAfterEOF,
	33, // CANNOT_READ_ALL_DATA
	CodeTimeout,
	209, // SOCKET_TIMEOUT
	210, // NETWORK_ERROR
	CodeQueryRunning,
	codeNoKeeper,
	236, // ABORTED
	241, // MEMORY_LIMIT_EXCEEDED
	242, // TABLE_IS_READ_ONLY
	244, // UNEXPECTED_ZOOKEEPER_ERROR
	279, // ALL_CONNECTION_TRIES_FAILED
	285, // TOO_FEW_LIVE_REPLICAS
	286, // UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE
	319, // UNKNOWN_STATUS_OF_INSERT
	341, // UNFINISHED
	codeCancelled,
	439, // CANNOT_SCHEDULE_TASK
	codeCannotAssignAlter,
	519, // NO_REMOTE_SHARD_AVAILABLE
	571, // DATABASE_REPLICATION_FAILED
	733, // TABLE_IS_BEING_RESTARTED
	999, // KEEPER_EXCEPTION
}

// storageCodes are errors of the server's disks, which can occur in the middle of a statement. They are transient unless the
// statement has a caller's query, whose table function may name a missing file or bucket.
var storageCodes = []int{
	107, // FILE_DOESNT_EXIST
	425, // SYSTEM_ERROR
	499, // S3_ERROR
	500, // AZURE_BLOB_STORAGE_ERROR
}

// failoverCodes are the transient errors of a replica that does not respond (0), has lost Keeper, lags or is overloaded.
var failoverCodes = []int{0, codeReadOnly, codeNoKeeper, 242, 244, 529, 571, 667, 745, 999}

func isStorageError(err error) bool {
	const codeStdException = 1001
	code := GetErrorCode(err)
	return slices.Contains(storageCodes, code) || code == codeStdException && strings.Contains(err.Error(), "iostream")
}

// isFenced reports whether an insert met the fence of another run's commit. The server checks constraints before it stores a block.
func isFenced(err error) bool {
	const codeViolatedConstraint = 469
	return GetErrorCode(err) == codeViolatedConstraint && strings.Contains(err.Error(), ddl.FencePrefix)
}

// isReplicaInactive reports whether a quorum insert reached a replica that has lost Keeper. The code also means a read-only user.
func isReplicaInactive(err error) bool {
	return GetErrorCode(err) == codeReadOnly && strings.Contains(err.Error(), "Replica is not active")
}

// requestError is the error of a failed request.
type requestError struct {
	addr        string
	queryID     string
	delivered   bool // the server may have received the whole request
	unanswered  bool // no response came over HTTP, where a block is sent without waiting for the statement to start
	hasUserSQL  bool
	killed      bool // the query was killed, so it must not be retried
	codecFailed bool // the server may have failed to decode the column codecs, which a retry does not use
	replicaLag  bool // the cause may be replica lag
	err         error
}

func (e *requestError) Error() string { return e.addr + ": " + e.err.Error() }
func (e *requestError) Unwrap() error { return e.err }

// PublicText gives report.SummarizeError the query id, under which system.query_log has the server's message.
func (e *requestError) PublicText() string { return "query " + e.queryID + " on " + e.addr }

// permanentError marks a non-transient error from outside the server, such as a proxy's 403 or a peer that is not ClickHouse.
type permanentError struct{ error }

func (p permanentError) Unwrap() error { return p.error }

func GetErrorCode(err error) int {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return int(exception.Code)
	}
	return 0
}

// IsTransient reports whether the same request can succeed later.
func IsTransient(err error) bool {
	e, ok := errors.AsType[*requestError](err)
	if !ok || e.killed || isLimitExceeded(e) || isParseError(e) {
		return false
	}
	if code := GetErrorCode(e); code != 0 {
		return e.codecFailed || e.replicaLag || slices.Contains(transientBeforeWriteCodes, code) || slices.Contains(interruptedCodes, code) ||
			isReplicaInactive(e) || isFenced(e) || isStorageError(e) && !e.hasUserSQL
	}
	_, isPermanent := errors.AsType[permanentError](e)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](e)
	_, notTLS := errors.AsType[tls.RecordHeaderError](e)
	dns, isDNS := errors.AsType[*net.DNSError](e)
	return !isPermanent && !badCertificate && !notTLS && (!isDNS || !dns.IsNotFound) && !errors.Is(e, context.Canceled)
}

// isParseError reports whether the input that ended early is a text value, such as an empty string for an integer, and not a connection.
func isParseError(err error) bool {
	return GetErrorCode(err) == codeReadAfterEOF && (strings.Contains(err.Error(), "while converting '") || strings.Contains(err.Error(), "because value is too short"))
}

// MarkReplicaLag marks err as transient if it reports a missing table, a missing column or a type mismatch, as a lagging replica does.
func MarkReplicaLag(err error) error {
	if e, ok := errors.AsType[*requestError](err); ok {
		e.replicaLag = slices.Contains([]int{CodeUnknownTable, codeColumnMissing, codeUnknownIdentifier, CodeTypeMismatch}, GetErrorCode(e))
	}
	return err
}

// ShouldFailOver reports whether another replica could run the request that failed with err.
func ShouldFailOver(err error) bool {
	return IsTransient(err) && slices.Contains(failoverCodes, GetErrorCode(err))
}

// NewNoKeeperError returns the error that the server at addr would raise for a statement that needs Keeper.
func NewNoKeeperError(addr string) error {
	return &requestError{addr: addr, err: &clickhouse.Exception{Code: codeNoKeeper, Message: "system.clusters lists no active replica, so this replica has no Keeper session"}}
}

// IsClusterUnreachable reports whether the server reached no member of a cluster that the statement reads.
func IsClusterUnreachable(err error) bool { return slices.Contains([]int{279, 519}, GetErrorCode(err)) }

// IsInvalidStatement reports whether err is a server error about the statement itself: neither transient nor an exceeded limit.
func IsInvalidStatement(err error) bool {
	return GetErrorCode(err) != 0 && !IsTransient(err) && !isLimitExceeded(err)
}

// MayHaveRun reports whether the failed request may have been applied, or may still be applied.
func MayHaveRun(err error) bool {
	e, ok := errors.AsType[*requestError](err)
	if !ok || !e.delivered {
		return false
	}
	code := GetErrorCode(e)
	return code == 0 || e.codecFailed || slices.Contains(interruptedCodes, code) || isStorageError(e)
}

// MayArriveLate reports whether the failed insert may still be in transit, so that it could run after a later insert with the same query id.
func MayArriveLate(err error) bool {
	e, ok := errors.AsType[*requestError](err)
	return ok && e.delivered && e.unanswered
}

// MayHaveBeenDelivered reports whether the server may have received the whole failed request, regardless of its response.
func MayHaveBeenDelivered(err error) bool {
	e, ok := errors.AsType[*requestError](err)
	return ok && e.delivered
}

func IsMissingTableOrColumn(err error) bool {
	return slices.Contains([]int{CodeUnknownTable, codeNoSuchColumn, codeColumnMissing, codeTableDropped, codeCannotGetCreateQuery}, GetErrorCode(err))
}

// unstartedCodes are errors that the server raises before it starts a statement.
var unstartedCodes = []int{codeReadOnly, 201, 202, codeSettingLocked, CodeAccessDenied, 516, 745} // quota, query count, authentication, overload

// MayHaveStarted reports whether the server may have started the failed request, and so may have applied it before the error.
func MayHaveStarted(err error) bool {
	return MayHaveBeenDelivered(err) && !slices.Contains(unstartedCodes, GetErrorCode(err))
}

// statementLimit is a per-statement limit, which a retry would exceed again.
type statementLimit struct {
	code         int
	phrase       string // distinguishes the limit from other errors with the same code
	settingNames string // the setting names, which the server's message often omits
}

// statementLimits is searched in order. Per-user and per-server memory limits are absent: other queries share them, so they are transient.
var statementLimits = []statementLimit{
	{241, "Query memory limit exceeded", "max_memory_usage"},
	{241, "Memory limit (for query) exceeded", "max_memory_usage"},
	{CodeTimeout, "Timeout exceeded: ", "max_execution_time"},
	{160, "Estimated query execution time", "max_estimated_execution_time"},
	{158, "max_rows_to_read_leaf", "max_rows_to_read_leaf"},
	{158, "GROUP BY", "max_rows_to_group_by"},
	{158, "Limit for rows", "max_rows_to_read"},
	{307, "Limit for", "max_bytes_to_read or max_bytes_to_read_leaf"},
	{191, "IN-set exceeded, max rows", "max_rows_in_set"},
	{191, "IN-set exceeded, max bytes", "max_bytes_in_set"},
	{191, "JOIN exceeded, max rows", "max_rows_in_join"},
	{191, "JOIN exceeded, max bytes", "max_bytes_in_join"},
	{191, "DISTINCT exceeded", "max_rows_in_distinct or max_bytes_in_distinct"},
	{396, "max rows", "max_rows_to_sort or max_result_rows"},
	{396, "max bytes", "max_bytes_to_sort or max_result_bytes"},
	{161, "Limit for number of columns", "max_columns_to_read"},
	{565, "Too many partitions to read", "max_partitions_to_read"},
	{CodeTooManyParts, "Too many partitions for single INSERT", "max_partitions_per_insert_block"},
}

// limitExceededError is the server's error for a statement that exceeded a statementLimit.
type limitExceededError struct {
	error
	settingNames string
	hint         string // how to make the statement smaller
}

func (o limitExceededError) Unwrap() error { return o.error }

func (o limitExceededError) PublicText() string { return "exceeded " + o.settingNames }

func (o limitExceededError) Error() string {
	return fmt.Sprintf("the statement passed the limit %s, and a retry would too; raise the limit in the DSN or in the user's profile, or %s: %v",
		o.settingNames, o.hint, o.error)
}

// wrapLimitError wraps err in a limitExceededError if err matches one of statementLimits.
func wrapLimitError(r Request, err error) error {
	code, hint := GetErrorCode(err), "process fewer rows per run"
	if r.Block != nil {
		hint = "send smaller blocks with a lower WithMemoryLimit"
	}
	if i := slices.IndexFunc(statementLimits, func(l statementLimit) bool { return l.code == code && strings.Contains(err.Error(), l.phrase) }); i >= 0 {
		return limitExceededError{err, statementLimits[i].settingNames, hint}
	}
	return err
}

func isLimitExceeded(err error) bool {
	_, ok := errors.AsType[limitExceededError](err)
	return ok
}
