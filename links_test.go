package chsink_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedCodePattern    = regexp.MustCompile("(?ms)^[ \t]*```.*?^[ \t]*```")
	inlineCodePattern    = regexp.MustCompile("`[^`\n]*`")
	linkTargetPattern    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern       = regexp.MustCompile(`(?m)^#+ (.+)$`)
	nonAnchorCharPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestDocsLinksResolve(t *testing.T) {
	t.Parallel()
	docs, _ := filepath.Glob("docs/*.md")
	examples, _ := filepath.Glob("examples/*/*.md")
	linkedFromReadme := map[string]bool{}
	for _, page := range slices.Concat([]string{"README.md"}, docs, examples) {
		for _, link := range linkTargetPattern.FindAllStringSubmatch(inlineCodePattern.ReplaceAllString(readProse(t, page), ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, anchored := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			linkedFromReadme[target] = linkedFromReadme[target] || page == "README.md"
			if _, err := os.Stat(target); assert.NoError(t, err, "%s links to %s", page, link[1]) && anchored {
				assert.Contains(t, listAnchors(t, target), anchor, "%s links to %s", page, link[1])
			}
		}
	}
	for _, page := range docs {
		assert.True(t, linkedFromReadme[page], "the README does not link to %s", page)
	}
}

func readProse(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	return fencedCodePattern.ReplaceAllString(string(text), "")
}

// listAnchors returns the anchors that GitHub generates for the headings of page.
func listAnchors(t *testing.T, page string) (anchors []string) {
	for _, heading := range headingPattern.FindAllStringSubmatch(readProse(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(nonAnchorCharPattern.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
