package lease

import (
	"fmt"
	"hash/crc32"
	"regexp"

	"github.com/chsink/chsink/internal/ddl"
)

const (
	ownerPrefix = ddl.ReservedPrefix + "owner_"
	stagePrefix = ddl.ReservedPrefix + "stage_"
	lockPrefix  = ddl.ReservedPrefix + "lock_"
)

// StagePlaceholder stands for a stage's name in statements that are only shown.
const StagePlaceholder = stagePrefix + "<hex>"

// A name is its prefix and, in hex: the run's id, a serial number, and a checksum of the preceding text.
// The checksum keeps a user's table with a similar name from being treated as the sink's.
var namePattern = regexp.MustCompile(`^(` + ownerPrefix + `|` + stagePrefix + `|` + lockPrefix + `)([0-9a-f]{16})[0-9a-f]{6}[0-9a-f]{8}$`)

func formatTableName(prefix, runID string, serial int) string {
	return appendChecksum(fmt.Sprintf("%s%s%06x", prefix, runID, serial))
}

func appendChecksum(body string) string {
	return fmt.Sprintf("%s%08x", body, crc32.ChecksumIEEE([]byte(body)))
}

// parseTableName returns the prefix and the run id of a table that the sink created.
func parseTableName(name string) (prefix, runID string, ok bool) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil || appendChecksum(name[:len(name)-8]) != name {
		return "", "", false
	}
	return match[1], match[2], true
}
