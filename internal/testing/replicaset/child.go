//go:build replicas

package replicaset

// The code in this file runs in the child processes, which are copies of the test binary.

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/chsink/chsink/internal/chdb"
)

const (
	roleNode      = "replica"
	roleZooKeeper = "zookeeper"
)

func init() {
	chdb.ServeRole(roleNode, runNode)
	chdb.ServeRole(roleZooKeeper, runZooKeeper)
}

// bindToParent makes the kernel kill this process when the parent exits. A paused process, or Java, would not notice that stdin closes.
func bindToParent() error {
	parent := os.Getppid()
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL), 0); errno != 0 {
		return errno
	}
	if parent == 1 || os.Getppid() != parent {
		return errors.New("the parent process has exited")
	}
	return nil
}

// runNode runs `clickhouse local` with replication. args is the library path, the advertised fetch port, and the command-line arguments.
func runNode(args []string) error {
	signal.Ignore(syscall.SIGPIPE) // as a server does; on one of the engine's threads the signal would end the process
	if err := bindToParent(); err != nil {
		return err
	}
	fetchPort, err := strconv.ParseUint(args[1], 10, 16)
	if err != nil {
		return err
	}
	library, err := purego.Dlopen(args[0], purego.RTLD_NOW)
	if err != nil {
		return err
	}
	entry, err := purego.Dlsym(library, entrySymbol)
	if err != nil {
		return err
	}
	if err := applyPatches(*(*unsafe.Pointer)(unsafe.Pointer(&entry)), uint16(fetchPort)); err != nil {
		return err
	}
	var (
		run       func(argc int32, argv **byte) uintptr
		readError func(result uintptr) string
	)
	if err := chdb.BindFunctions(args[0], map[string]any{entrySymbol: &run, "chdb_result_error": &readError}); err != nil {
		return err
	}
	argv, err := syscall.SlicePtrFromStrings(append([]string{"clickhouse"}, args[2:]...))
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(argv)
	return fmt.Errorf("the engine exited: %s", readError(run(int32(len(argv)-1), &argv[0])))
}

// runZooKeeper replaces this process with ZooKeeper. args is the path of java, and the client port.
func runZooKeeper(args []string) error {
	// The short tick makes a session expire soon after its timeout.
	config := fmt.Sprintf("clientPortAddress=%s\nclientPort=%s\ndataDir=data\ntickTime=250\nmaxSessionTimeout=600000\n"+
		"forceSync=no\npreAllocSize=1024\nadmin.enableServer=false\n", loopback, args[1])
	err := errors.Join(bindToParent(), os.WriteFile("zoo.cfg", []byte(config), 0o600), os.WriteFile(chdb.PortsFile, []byte(args[1]+"\n"), 0o600))
	if err != nil {
		return err
	}
	return syscall.Exec(args[0], []string{
		"java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dzookeeper.jmx.log4j.disable=true",
		"-Dzookeeper.nio.numWorkerThreads=0", "-Dzookeeper.digest.enabled=false", // both save CPU time
		"-cp", zooKeeperJar + ":/usr/share/java/slf4j-nop.jar", "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg",
	}, os.Environ())
}
