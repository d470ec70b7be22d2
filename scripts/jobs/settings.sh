# The one file to edit. Every job script and ./submit read it.
# shellcheck shell=bash disable=SC2034

# --- The site

# Given to sbatch or qsub by ./submit, over the scripts' own headers. For example:
#   slurm_options=(--account=ab12 --partition=gpu)
#   pbs_options=(-P ab12 -l storage=scratch/ab12+gdata/ab12)
slurm_options=()
pbs_options=()

# Runs at the start of each job. Ferry's programs must be on PATH afterwards. For example:
#   module load openmpi cuda/12; PATH=$HOME/ferry/bin:$PATH
# If MPI can send from GPU memory here, add: export FERRY_MESSAGES=direct
set_up_environment() {
  :
}

# These must agree with what the job asks for.
ranks_per_node=4
gpus_per_node=4 # 0 with emulated devices

# They are given -n RANKS. Under PBS, with Open MPI: (mpiexec --map-by numa --bind-to numa)
slurm_launcher=(srun --cpu-bind=cores)
pbs_launcher=(mpiexec -bind-to numa)

# The speeds of the first healthy job, by which later ones are judged. Empty: none.
baseline=healthy.json
stop_if_slow=true # false: report what is slow or far, and go on

# --- The work

ladder_options=(--n 2^27)
speedup_options=(--sweep)
streams_options=(--streams '1,2,4,8')
scaling_options=(--mode 'strong,weak' --split 'blocks,rows')

solve_options=(--source f.npy --output u.npy)
solve_name=solve          # of its checkpoint, report and list of jobs
solve_checkpoint_every=10 # iterations, against a failed node; with Jacobi, take 100000 or so
solve_margin=120          # seconds before the wall time, to write the checkpoint and the output
solve_most_jobs=20        # in a row
