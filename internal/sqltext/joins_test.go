package sqltext

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRewriteDistributedJoinsByJoinKind(t *testing.T) {
	for query, expected := range map[string]string{
		"FROM a RIGHT JOIN b":                           "FROM (SELECT * FROM a) AS a RIGHT JOIN b",
		"from `d`.`a b` final global full outer join b": "from (SELECT * FROM `d`.`a b` final) AS `a b` global full outer join b",
		"FROM a x FINAL SAMPLE 0.5 ANY JOIN b":          "FROM (SELECT * FROM a FINAL SAMPLE 0.5) AS x ANY JOIN b",
		"FROM a AS left -- FROM c\n, b PASTE JOIN c":    "FROM (SELECT * FROM a) AS left -- FROM c\n, b PASTE JOIN c",
		"FROM merge('^a', (1)) m FULL JOIN b":           "FROM (SELECT * FROM merge('^a', (1))) AS m FULL JOIN b",

		"FROM a JOIN b ON x IS DISTINCT FROM trim(BOTH '0' FROM y) FULL JOIN c": "FROM (SELECT * FROM a) AS a JOIN b ON x IS DISTINCT FROM trim(BOTH '0' FROM y) FULL JOIN c",
		"FROM a FULL JOIN (FROM b RIGHT JOIN c) FULL JOIN d":                    "FROM (SELECT * FROM a) AS a FULL JOIN (FROM (SELECT * FROM b) AS b RIGHT JOIN c) FULL JOIN d",
		"FROM a FINAL FULL JOIN d.a c ON x ARRAY JOIN a":                        "FROM (SELECT * FROM a FINAL) AS a FULL JOIN (SELECT * FROM d.a) AS c ON x ARRAY JOIN a",
		"FROM a UNION ALL SELECT 1 FROM b FULL JOIN c":                          "FROM a UNION ALL SELECT 1 FROM (SELECT * FROM b) AS b FULL JOIN c",
	} {
		require.Equal(t, expected, RewriteDistributedJoins(query))
	}
	for _, query := range []string{
		"FROM a JOIN b ON right(x, 1) = y LEFT ANY JOIN c LEFT ARRAY JOIN d", "FROM (SELECT * FROM a) FULL JOIN b",
		"FROM a WHERE x = 'FULL JOIN' /* FULL JOIN */", ") FULL JOIN b", "FROM",
	} {
		require.Equal(t, query, RewriteDistributedJoins(query))
	}
}

func TestRewriteDistributedJoinsInvalidQuery(t *testing.T) {
	for _, query := range []string{"FROM FULL JOIN b", "FROM a. FULL JOIN a.", "FROM f(] FULL JOIN f(", "FROM a AS FULL JOIN a AS", "FROM a FULL JOIN a SAMPLE"} {
		require.Contains(t, RewriteDistributedJoins(query), "JOIN")
	}
}
