package seccomp

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/testenv"
)

type arguments [6]uint64

// kernel runs the very bytes that a guest loads.
type kernel struct {
	t       *testing.T
	vm      *bpf.VM
	machine *arch.Info
}

func newKernel(t *testing.T, hardened bool) kernel {
	t.Helper()
	filter, err := Filter(hardened)
	must(t, err)
	raw := make([]bpf.RawInstruction, len(filter)/unix.SizeofSockFilter)
	_, err = binary.Decode(filter, binary.NativeEndian, raw)
	must(t, err)
	if len(raw) > unix.BPF_MAXINSNS {
		t.Fatalf("the filter has %d instructions, more than the kernel takes", len(raw))
	}
	program, _ := bpf.Disassemble(raw)
	k := kernel{t: t}
	k.vm, err = bpf.NewVM(program)
	must(t, err)
	k.machine, err = arch.GetInfo("")
	must(t, err)
	return k
}

func (k kernel) call(number uint32, args arguments) uint32 {
	return k.callAs(uint32(k.machine.ID), number, args)
}

// callAs lays out a little-endian seccomp_data, but with each word big-endian, as the VM loads it.
func (k kernel) callAs(auditArch, number uint32, args arguments) uint32 {
	words := []uint32{number, auditArch, 0, 0}
	for _, arg := range args {
		words = append(words, uint32(arg), uint32(arg>>32))
	}
	data, err := binary.Append(nil, binary.BigEndian, words)
	must(k.t, err)
	verdict, err := k.vm.Run(data)
	must(k.t, err)
	return uint32(verdict)
}

func TestTheFilterAgreesWithTheRulesOnEveryCall(t *testing.T) {
	agrees(t, false)
	agrees(t, true)
}

func agrees(t *testing.T, hardened bool) {
	k := newKernel(t, hardened)
	named, err := allowed(hardened)
	must(t, err)
	var highest int
	for name := range named {
		highest = max(highest, k.machine.SyscallNames[name])
	}
	for number := range 2 * highest {
		name := k.machine.SyscallNumbers[number]
		for _, args := range probes(named[name]) {
			want := verdictDeny
			switch {
			case number > highest:
				want = verdictAbsent
			case slices.ContainsFunc(named[name], args.meet):
				want = verdictAllow
			}
			if got := k.call(uint32(number), args); got != want {
				t.Errorf("call %d, %s%#x: got %#x, want %#x", number, name, args, got, want)
			}
		}
	}
}

// probes returns arguments on both sides of each condition, among others all clear and all set.
func probes(rules []rule) []arguments {
	var all []arguments
	for _, rest := range []uint64{0, math.MaxUint64} {
		base := arguments{rest, rest, rest, rest, rest, rest}
		all = append(all, base)
		for _, c := range slices.Concat(rules...) {
			values := []uint64{c.Value - 1, c.Value, c.Value + 1, ^c.Value}
			for bit := range 64 {
				values = append(values, 1<<bit, c.Value^1<<bit)
			}
			for _, value := range values {
				args := base
				args[c.Index] = value
				all = append(all, args)
			}
		}
	}
	return all
}

func (args arguments) meet(r rule) bool {
	for _, c := range r {
		arg := args[c.Index]
		holds := map[specs.LinuxSeccompOperator]bool{
			specs.OpEqualTo:     arg == c.Value,
			specs.OpLessThan:    arg < c.Value,
			specs.OpMaskedEqual: arg&c.Value == c.ValueTwo,
		}
		if !holds[c.Op] {
			return false
		}
	}
	return true
}

func TestDangerousCallsAreRefused(t *testing.T) {
	k := newKernel(t, false)
	for _, number := range []uint32{
		unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS,
		unix.SYS_FSOPEN, unix.SYS_FSMOUNT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
		unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
		unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_REBOOT,
	} {
		if got := k.call(number, arguments{}); got != verdictDeny {
			t.Errorf("%s: got %#x", k.machine.SyscallNumbers[int(number)], got)
		}
	}
}

func TestSomeCallsAreJudgedByTheirArguments(t *testing.T) {
	const limit = 0xc000_0000_0000 // a pointer whose low half is zero
	k := newKernel(t, false)
	expect := func(want, number uint32, args arguments) {
		t.Helper()
		if got := k.call(number, args); got != want {
			t.Errorf("%s%#x: got %#x, want %#x", k.machine.SyscallNumbers[int(number)], args, got, want)
		}
	}
	for _, namespace := range []uint64{
		unix.CLONE_NEWUSER, unix.CLONE_NEWNS, unix.CLONE_NEWPID, unix.CLONE_NEWNET, unix.CLONE_NEWIPC, unix.CLONE_NEWUTS,
	} {
		expect(verdictDeny, unix.SYS_CLONE, arguments{namespace | uint64(unix.SIGCHLD)})
		expect(verdictDeny, unix.SYS_UNSHARE, arguments{namespace})
		expect(verdictDeny, unix.SYS_UNSHARE, arguments{namespace | unix.CLONE_NEWCGROUP})
	}
	expect(verdictDeny, unix.SYS_CLONE, arguments{unix.CLONE_NEWCGROUP})
	expect(verdictAllow, unix.SYS_CLONE, arguments{unix.CLONE_VM | unix.CLONE_SIGHAND | unix.CLONE_THREAD})
	expect(verdictAllow, unix.SYS_UNSHARE, arguments{unix.CLONE_NEWCGROUP})

	expect(verdictDeny, unix.SYS_SOCKET, arguments{unix.AF_VSOCK})
	expect(verdictDeny, unix.SYS_SOCKET, arguments{1<<32 | unix.AF_VSOCK}) // the kernel ignores the high half
	expect(verdictAllow, unix.SYS_SOCKET, arguments{unix.AF_INET6})

	expect(verdictDeny, unix.SYS_PRLIMIT64, arguments{1, unix.RLIMIT_NOFILE, limit})
	expect(verdictAllow, unix.SYS_PRLIMIT64, arguments{1, unix.RLIMIT_NOFILE, 0, limit})
	expect(verdictAllow, unix.SYS_PRLIMIT64, arguments{0, unix.RLIMIT_NOFILE, limit})

	const makeSubvolume = 0x5000940e
	expect(verdictDeny, unix.SYS_IOCTL, arguments{3, makeSubvolume})
	expect(verdictDeny, unix.SYS_IOCTL, arguments{3, 1<<32 | makeSubvolume})
	for _, request := range []uint64{unix.FICLONE, unix.FICLONERANGE, unix.FIDEDUPERANGE, unix.TIOCGWINSZ, unix.TIOCINQ} {
		expect(verdictAllow, unix.SYS_IOCTL, arguments{3, request})
	}
}

func TestHardeningOnlyTakesAway(t *testing.T) {
	usual, hardened := newKernel(t, false), newKernel(t, true)
	for number := range uint32(1000) {
		if hardened.call(number, arguments{}) == verdictAllow && usual.call(number, arguments{}) != verdictAllow {
			t.Errorf("call %d is allowed only when hardened", number)
		}
	}
	for number, args := range map[uint32]arguments{
		unix.SYS_PTRACE: {}, unix.SYS_IO_SETUP: {}, unix.SYS_MSGGET: {}, unix.SYS_SOCKET: {unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER},
	} {
		if usual.call(number, args) != verdictAllow || hardened.call(number, args) != verdictDeny {
			t.Errorf("hardening changes nothing for %s", usual.machine.SyscallNumbers[int(number)])
		}
	}
}

func TestUnknownCallsLookAbsent(t *testing.T) {
	const x32 = 0x4000_0000
	k := newKernel(t, false)
	for _, number := range []uint32{1000, x32 | unix.SYS_READ, math.MaxUint32} {
		if got := k.call(number, arguments{}); got != unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS) {
			t.Errorf("call %#x: got %#x", number, got)
		}
	}
}

func TestForeignArchitecturesGetNoCall(t *testing.T) {
	k := newKernel(t, false)
	for _, foreign := range []uint32{unix.AUDIT_ARCH_I386, unix.AUDIT_ARCH_ARM, unix.AUDIT_ARCH_S390X} {
		for number := range uint32(1000) {
			if got := k.callAs(foreign, number, arguments{}); got != verdictAbsent {
				t.Fatalf("call %d of architecture %#x: got %#x", number, foreign, got)
			}
		}
	}
}

func TestAConditionThatCannotBeCompiledIsAnError(t *testing.T) {
	for _, c := range []specs.LinuxSeccompArg{
		{Op: specs.OpNotEqual},
		{Op: specs.OpEqualTo, Value: 1 << 32},
		{Op: specs.OpMaskedEqual, Value: 3, ValueTwo: 4},
	} {
		if _, err := compile(0, map[uint32][]rule{0: {{c}}}); err == nil {
			t.Errorf("%+v was compiled", c)
		}
	}
}

var must = testenv.Must
