//go:build replicas

package replicaset

// The engine library contains all of ClickHouse's replication code, but only the server binary initialises the state which that code reads.
// A node supplies the state by editing its own copy of the library in memory. The offsets are valid for one build, which is pinned here.

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"github.com/chsink/chsink/internal/chdb"
)

var pinnedRelease = chdb.Release{
	Name:      "@chdb/lib-linux-x64-gnu",
	Version:   "26.7.3-stable.1",
	Integrity: "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
}

const (
	pinnedSHA256 = "36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5"

	// entrySymbol is an exported function. Its address minus entryOffset is the library's load address.
	entrySymbol = "chdb_query_cmdline"
	entryOffset = 0x0f211700
)

// verifyLibrary returns an error unless the file at path is the pinned build.
func verifyLibrary(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return err
	}
	if actual := hex.EncodeToString(digest.Sum(nil)); actual != pinnedSHA256 {
		return fmt.Errorf("%s has SHA-256 %s, expected %s (%s %s)", path, actual, pinnedSHA256, pinnedRelease.Name, pinnedRelease.Version)
	}
	return nil
}

// patch replaces the bytes at offset, which must start with original. The strings are x86-64 code or data.
type patch struct {
	offset                int
	original, replacement string
}

// listPatches returns the edits for a node that other replicas reach at fetchPort. zeroPage is the address of readable, zeroed memory.
func listPatches(fetchPort uint16, zeroPage uintptr) []patch {
	const (
		createTablesPool, dropTablesPool = 0x0f1ce5c0, 0x0f1ce780
		// In createHandlerFactory: a jump to queryHandler, its two possible targets, and the padding before the function.
		handlerJump, queryHandler, fetchHandler, padding = 0x18395d32, 0x18395ffa, 0x18395dbc, 0x18395c90

		returnResult = "\x48\x89\xf8\xc3" // mov rax, rdi; ret
	)
	return []patch{
		// Context::getInterserverIOAddress throws, because no address is set. Return the pair (loopback, fetchPort).
		{0x1417c9c0, "\x41\x56\x53", emitString(loopback) + "\x66\xc7\x47\x18" + encode(fetchPort) + returnResult}, // mov word [rdi+24], port
		// Context::getInterserverScheme returns an empty string. Return "http".
		{0x1417cac0, "\x48\x8b\x06", emitString("http") + returnResult},
		// Context::getInterserverCredentials returns null, which a fetch dereferences. Zeroed memory reads as an empty user and password.
		{0x1417c940, "\x41\x57\x41\x56", "\x48\xb8" + encode(uint64(zeroPage)) + "\x31\xd2\xc3"}, // mov rax, zeroPage; xor edx, edx; ret
		// InterserverIOHTTPHandler calls the same function. There null is needed, which means that no authentication is required.
		{0x183d526b, "\xe8", "\x31\xc0\x31\xd2\x90"}, // xor eax, eax; xor edx, edx; nop
		// ServerUUID is nil on every node, so a node would delete another's ephemeral znodes as its own. Derive a UUID from fetchPort.
		{0x228a3a48, string(make([]byte, 16)), encode([2]uint64{0x4000, uint64(fetchPort)})},
		// The flag that allows a Replicated database to run DDL is never set. Make its getter return true.
		{0x142891c0, "\x0f\xb6", "\xb0\x01\xc3"}, // mov al, 1; ret
		// The thread pool in which a Replicated database creates tables is not initialised. Use the pool that drops tables.
		{createTablesPool, "\x41\x57\x41\x56", emitRelative(createTablesPool, "\xe9", dropTablesPool)}, // jmp
		// SYSTEM START LISTEN cannot start an interserver listener. So the HTTP listeners alternate between the two handlers:
		// the first listen_host serves queries, and the second serves parts. The byte after this code holds the state.
		{padding, "\xcc\xcc", "\x80\x35" + encode(int32(11)) + "\x01" + // xor byte [rip+11], 1
			emitRelative(padding+7, "\x0f\x85", queryHandler) + emitRelative(padding+13, "\xe9", fetchHandler) + "\x00"}, // jnz; jmp
		{handlerJump, "\x0f\x84", emitRelative(handlerJump, "\x0f\x84", padding)}, // jz
	}
}

func encode(value any) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, value) // fails only for a type without a fixed size
	return string(encoded)
}

// emitRelative returns a jump that is located at offset, and leads to target.
func emitRelative(offset int, opcode string, target int) string {
	return opcode + encode(int32(target-offset-len(opcode)-4))
}

// emitString returns code that constructs a short std::string at rdi. libc++ stores the text inline, and the length in byte 23.
func emitString(text string) (code string) {
	var object [24]byte
	copy(object[:], text)
	object[23] = byte(len(text))
	for i, word := range slices.Collect(slices.Chunk(object[:], 8)) {
		code += "\x48\xb8" + string(word) + "\x48\x89\x47" + encode(uint8(8*i)) // mov rax, word; mov [rdi+8i], rax
	}
	return code
}

// applyPatches edits the loaded library, in which entrySymbol has the address entry.
func applyPatches(entry unsafe.Pointer, fetchPort uint16) error {
	pageSize := os.Getpagesize()
	zeroPage, err := syscall.Mmap(-1, 0, pageSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return err
	}
	for _, p := range listPatches(fetchPort, uintptr(unsafe.Pointer(&zeroPage[0]))) {
		start := p.offset % pageSize
		pages := unsafe.Slice((*byte)(unsafe.Add(entry, p.offset-start-entryOffset)), start+len(p.replacement))
		if err := syscall.Mprotect(pages, syscall.PROT_READ|syscall.PROT_WRITE|syscall.PROT_EXEC); err != nil {
			return fmt.Errorf("make offset %#x writable: %w", p.offset, err)
		}
		if !bytes.HasPrefix(pages[start:], []byte(p.original)) {
			return fmt.Errorf("offset %#x holds % x, expected % x", p.offset, pages[start:], p.original)
		}
		copy(pages[start:], p.replacement)
	}
	return nil
}
