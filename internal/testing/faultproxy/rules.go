package faultproxy

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// Fault is the failure injected into a step. A positive value is a server error code.
type Fault int

// The faults. All except None and Hang close the client connection without a reply.
const (
	None      Fault = -iota
	Drop            // the server receives nothing
	SendHalf        // the server receives half of the statement, or half of an insert's data
	LoseReply       // the server has finished the step when the connection closes
	Abandon         // the connection closes first, and the server runs the step meanwhile
	Hold            // the proxy buffers the step until the test delivers it
	Hang            // the server receives nothing, and the connection stays open and silent
)

// ReplyWithCode returns the fault that replies with a server error of the given code, without forwarding the step.
func ReplyWithCode(code int) Fault { return Fault(code) }

// afterEffect marks a code that replaces the server's reply.
const afterEffect Fault = 1 << 20

// ReplaceReplyWithCode returns the fault that forwards the step, and then replies with a server error of the given code.
func ReplaceReplyWithCode(code int) Fault { return afterEffect + Fault(code) }

func (f Fault) String() string {
	if f > afterEffect {
		return (f - afterEffect).String() + "-after-effect"
	}
	if f > 0 {
		return "code-" + strconv.Itoa(int(f))
	}
	return []string{"none", "drop", "half", "lose-reply", "abandon", "hold", "hang"}[-f]
}

// Step is one statement or insert, as the client sent it.
type Step struct {
	Index int // zero-based position among the steps of all connections
	SQL   string
	Token string // insert_deduplication_token
	// IsSequential is true if the step sets select_sequential_consistency to 1.
	IsSequential bool
	// The remaining fields are set only in the result of FindSteps, not in a rule's argument.
	Fault    Fault
	Checksum uint32 // checksum of an insert's data, set when the data is complete
}

// IsInsert reports whether the step is an INSERT with a data block.
func (s Step) IsInsert() bool {
	return strings.HasPrefix(s.SQL, "INSERT ") && strings.HasSuffix(s.SQL, " FORMAT Native")
}

// AddRule adds a rule. For each step, the rules are called in order until one returns a fault. Rules run concurrently on the proxy's
// goroutines; they may block, and may send requests through the proxy.
func (p *Proxy) AddRule(rule func(Step) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, rule)
}

// FailAlways injects fault into every step whose SQL contains text.
func (p *Proxy) FailAlways(text string, fault Fault) {
	p.AddRule(func(s Step) Fault {
		if strings.Contains(s.SQL, text) {
			return fault
		}
		return None
	})
}

// FailOnce injects fault into the next step whose SQL contains text. The test fails if no step matches.
func (p *Proxy) FailOnce(text string, fault Fault) {
	p.addOneShotRule(text, func() Fault { return fault })
}

// RunBefore runs callback before it forwards the next step whose SQL contains text. The test fails if no step matches.
func (p *Proxy) RunBefore(text string, callback func()) {
	p.addOneShotRule(text, func() Fault { callback(); return None })
}

func (p *Proxy) addOneShotRule(text string, selectFault func() Fault) {
	var matched atomic.Bool
	p.t.Cleanup(func() {
		if !matched.Load() {
			p.t.Errorf("no step contained %q", text)
		}
	})
	p.AddRule(func(s Step) Fault {
		if strings.Contains(s.SQL, text) && !matched.Swap(true) {
			return selectFault()
		}
		return None
	})
}

// SetRewriter makes the proxy forward rewrite(SQL) instead of each step's SQL, except for an insert with a data block.
func (p *Proxy) SetRewriter(rewrite func(sql string) string) { p.rewrite.Store(&rewrite) }

// ClearRules removes all rules.
func (p *Proxy) ClearRules() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = nil
}

// FindSteps returns the recorded steps whose SQL contains text.
func (p *Proxy) FindSteps(text string) []Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.steps[p.clearedCount:]), func(s Step) bool { return !strings.Contains(s.SQL, text) })
}

// ClearSteps excludes the steps recorded so far from the result of FindSteps.
func (p *Proxy) ClearSteps() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clearedCount = len(p.steps)
}

// applyRules records step, and returns it with its index and the fault that the rules select.
func (p *Proxy) applyRules(step Step) Step {
	p.mu.Lock()
	step.Index = len(p.steps)
	p.steps = append(p.steps, step)
	rules := p.rules
	p.mu.Unlock()
	for _, rule := range rules {
		step.Fault = rule(step)
		if step.Fault != None {
			break
		}
	}
	p.updateStep(step)
	return step
}

func (p *Proxy) updateStep(step Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps[step.Index] = step
}
