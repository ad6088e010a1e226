//go:build unix

package worker

import "syscall"

const errConnectionRefused = syscall.ECONNREFUSED
