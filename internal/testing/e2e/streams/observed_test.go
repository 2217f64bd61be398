package streams_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// After a publish whose reply was lost, the successor applies the observations a second time.
func TestStreamRecoversSnapshotWithObservedAt(t *testing.T) {
	for name, pattern := range map[string]*regexp.Regexp{"recorded": recordPattern, "published": publishPattern} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				a := newTable("a", chsink.Snapshot{ObservedAt: "seen", CloseMissing: true})
				a.Schema = NewSchema(append(itemSchema.Fields(), RequiredField("seen", TimestampMillis))...)
				e.Load(a, `[{"id":1,"v":1,"seen":1000},{"id":2,"v":1,"seen":1000}]`)
				crashAt(e, pattern, faultproxy.LoseReply, newWriteFunc(a,
					`[{"id":9,"v":1,"seen":1000},{"id":1,"v":2,"seen":2000},{"id":3,"v":1,"seen":3000},{"id":1,"v":2,"seen":4000},{"id":3,"v":1,"seen":4000}]`))
				s := openStream(e, a)
				require.Equal(e, "1", s.Position())
				e.ExpectRows("SELECT id, v, toInt64(valid_from), toInt64(valid_to) FROM a ORDER BY ALL", "1|1|1|2", "1|2|2|3", `1|2|4|\N`, "2|1|1|2", `3|1|3|\N`)

				s.writeRows(a, `[{"id":1,"v":3,"seen":3000},{"id":1,"v":3,"seen":4000},{"id":1,"v":3,"seen":5000}]`)
				var counts []int64
				for _, w := range s.commitPosition("2").Tables[0].Warnings {
					require.Equal(e, chsink.WarnObservationSkipped, w.Code)
					counts = append(counts, w.Count)
				}
				require.ElementsMatch(e, []int64{1, 2}, counts, "expected the counts of the recovered commit and of the new commit")
				e.ExpectRows("SELECT id, v FROM a WHERE valid_to IS NULL", "1|3")
			})
		})
	}
}
