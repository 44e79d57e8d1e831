"""QR codes and ArUco markers: printing them, reading them, and placing them in 3D."""
