from api.http.pool.template import main

main()
