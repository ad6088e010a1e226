package worker

import "golang.org/x/sys/windows"

const errConnectionRefused = windows.WSAECONNREFUSED
