"""What every stage needs: errors, files, memory, progress and timing."""
